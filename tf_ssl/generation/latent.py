"""Moves in a VAE's latent space: between two pictures, and along an attribute."""

import numpy as np

from tf_ssl.data import scaling
from tf_ssl.data.dataset import UNLABELLED, Dataset, Rows
from tf_ssl.errors import InputError, unknown
from tf_ssl.generation.sampler import Sampler

ATTRIBUTE_ROWS = 10_000


def between(a: np.ndarray, b: np.ndarray, t: float, keep_norm: bool = False) -> np.ndarray:
    """(1 − t)·a + t·b for each row. Midpoints are shorter than typical z, unless `keep_norm`."""
    z = (1 - t) * a + t * b
    if not keep_norm:
        return z
    norm, of_a, of_b = (np.linalg.norm(v, axis=-1, keepdims=True) for v in (z, a, b))
    return z * np.divide((1 - t) * of_a + t * of_b, norm, np.ones_like(norm), where=norm > 0)


def ink(pictures: np.ndarray) -> np.ndarray:
    """Mean brightness."""
    return pictures.mean(axis=(1, 2, 3))


def slant(pictures: np.ndarray) -> np.ndarray:
    """How far the bright pixels move right for each pixel up, by least squares."""
    mass = pictures.mean(axis=3) + 1e-9
    mass /= mass.sum(axis=(1, 2), keepdims=True)
    down, right = np.ogrid[: mass.shape[1], : mass.shape[2]]

    def mean(values: np.ndarray) -> np.ndarray:
        return (mass * values).sum(axis=(1, 2))

    covariance = mean(down * right) - mean(down) * mean(right)
    return -covariance / (mean(down**2) - mean(down) ** 2 + 1e-9)


MEASURED = {"ink": ink, "slant": slant}


def attribute_vector(sampler: Sampler, data: Dataset, name: str) -> np.ndarray:
    """mean μ with the attribute − mean μ without: a class, or the end quartiles of a measure."""
    classes = [str(label) for label in data.schema.classes]
    if name in classes:
        if sampler.config.conditional:
            raise InputError("A conditional model keeps the class out of z. Use --class instead.")
        has = data.y == classes.index(name)
        sides = [some(data, np.flatnonzero(m)) for m in (has, ~has & (data.y != UNLABELLED))]
    elif name in MEASURED:
        x, y = some(data)
        order = np.argsort(MEASURED[name](scaling.fit(data)(x.astype("float32")).numpy()))
        quarter = max(1, len(order) // 4)
        sides = [Rows(x[end], y[end]) for end in (order[-quarter:], order[:quarter])]
    else:
        raise unknown("attribute", name, [*MEASURED, *classes])
    if not all(len(side.x) for side in sides):
        raise InputError(f"An edit needs labelled rows both in and outside the class {name!r}.")
    high, low = (sampler.encode(x, sampler.one_hot(y)).mean(axis=0) for x, y in sides)
    return high - low


def some(
    rows: Dataset | Rows,
    among: np.ndarray | None = None,
    count: int = ATTRIBUTE_ROWS,
    seed: int = 0,
) -> Rows:
    """At most `count` of the rows, in random order."""
    chosen = np.random.default_rng(seed).permutation(len(rows.x) if among is None else among)
    return Rows(rows.x[chosen[:count]], rows.y[chosen[:count]])
