"""Spaces in which near rows are likely to share a class. They use no labels."""

from collections.abc import Callable

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

CELLS = 7  # along each side of a picture
DIRECTIONS = 8
COMPONENTS = 64
WHITENING = 0.3  # each component is divided by its deviation to this power


def strokes(pictures: np.ndarray) -> np.ndarray:
    """How much edge runs in each direction near each point of a coarse grid, and the colours."""
    rows, height, width, channels = pictures.shape
    pooling = np.kron(_windows(height), _windows(width)).T  # (pixels, cells)
    down, across = np.gradient(pictures.mean(axis=-1), axis=(1, 2))
    strength = np.sqrt(down**2 + across**2) + 1e-6
    pooled = []
    for angle in np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False, dtype="float32"):
        alignment = np.maximum(np.cos(angle) * across + np.sin(angle) * down, 0) / strength
        pooled.append((np.square(np.square(alignment)) * strength).reshape(rows, -1) @ pooling)
    edges = normalize(np.sqrt(np.concatenate(pooled, axis=1)))
    if channels == 1:
        return edges
    tints = (pictures - pictures.mean(axis=-1, keepdims=True)).reshape(rows, -1, channels)
    colours = (tints.transpose(0, 2, 1) @ (pooling / pooling.sum(axis=0))).reshape(rows, -1)
    return np.concatenate([edges, colours / CELLS], axis=1)


def _windows(side: int) -> np.ndarray:
    """(CELLS, side) overlapping Gaussian windows."""
    centres = (np.arange(CELLS) + 0.5) * side / CELLS - 0.5
    offsets = (np.arange(side) - centres[:, None]) / (0.6 * side / CELLS)
    return np.exp(-0.5 * offsets**2).astype("float32")


def upright(pictures: np.ndarray) -> np.ndarray:
    """Each picture sheared and centred sideways, so that its subject does not lean."""
    grey = pictures.mean(axis=-1)
    background = np.median(grey[:, [0, -1]], axis=(1, 2), keepdims=True)
    ink = np.abs(grey - background) + 1e-9
    ink /= ink.sum(axis=(1, 2), keepdims=True)
    ys, xs = (np.arange(side, dtype="float32") - (side - 1) / 2 for side in grey.shape[1:])
    by_row, x_by_row = ink.sum(axis=2), ink @ xs
    y, x = by_row @ ys, x_by_row.sum(axis=1)
    slant = (x_by_row @ ys - x * y) / (by_row @ ys**2 - y**2 + 1e-3)
    offsets = slant[:, None] * (ys - y[:, None]) + x[:, None]  # (rows, height)
    sources = np.clip(xs - xs[0] + offsets[:, :, None], 0, len(xs) - 1.001)[..., None]
    left = sources.astype("int32")
    first, second = (np.take_along_axis(pictures, left + step, axis=2) for step in (0, 1))
    return first + (second - first) * (sources - left.astype("float32"))


# In order of preference.
DESCRIPTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "upright-strokes": lambda pictures: strokes(upright(pictures)),
    "strokes": strokes,
    "values": lambda rows: rows.reshape(len(rows), -1),
}


def components(sample: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias that give lightly whitened principal components of the same variance."""
    pca = PCA(min(count, *sample.shape), random_state=0).fit(sample)
    variances = pca.explained_variance_ + 1e-6 * pca.explained_variance_[0] + 1e-20
    gains = variances ** (-WHITENING / 2)
    gains *= np.sqrt(variances.sum() / (variances * gains**2).sum())
    kernel = (pca.components_.T * gains).astype("float32")
    return kernel, -pca.mean_ @ kernel


def embedding(kind: str, sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Maps rows like those of `sample` to the points between which the graph measures distance."""
    describe = DESCRIPTIONS[kind]
    described = in_chunks(describe, sample)
    if described.shape[1] < COMPONENTS:
        return describe
    kernel, bias = components(described, COMPONENTS)
    return lambda rows: normalize(in_chunks(lambda some: describe(some) @ kernel + bias, rows))


def in_chunks(
    function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, values: int = 100_000
) -> np.ndarray:
    """By default so few rows at a time that the temporaries stay in the processor's cache."""
    chunks = np.array_split(rows, min(rows.size // values + 1, len(rows)))
    return np.concatenate([function(chunk) for chunk in chunks])
