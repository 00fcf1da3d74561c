"""The figures that `generate` writes."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from tf_ssl.data import scaling
from tf_ssl.data.dataset import Dataset, Rows
from tf_ssl.errors import InputError, unknown
from tf_ssl.files import written_whole
from tf_ssl.generation import latent
from tf_ssl.generation.sampler import Sampler
from tf_ssl.training.run import Run

DPI = 100
MAX_CLASSES = 30  # rows in a conditional model's grid of samples
MAX_TILE = 128  # pixels along a picture's longer side, in a grid


def samples(sampler: Sampler, count: int, seed: int) -> Figure:
    """For a conditional model, a row for each class, and the same z down each column."""
    if not sampler.config.conditional:
        return grid(np.split(sampler.sample(count**2, seed), count))
    classes, z = sampler.run.schema.classes[:MAX_CLASSES], sampler.latents(count, seed)
    rows = [sampler.decode(z, sampler.one_hot([label] * count)) for label in range(len(classes))]
    return grid(rows, [str(name) for name in classes])


def of_class(sampler: Sampler, name: str, count: int, seed: int) -> Figure:
    classes = [str(label) for label in sampler.run.schema.classes]
    if name not in classes:
        raise unknown("class", name, classes)
    y = sampler.one_hot([classes.index(name)] * count**2)
    return grid(np.split(sampler.decode(sampler.latents(count**2, seed), y), count))


def reconstructions(sampler: Sampler, data: Dataset, count: int, seed: int) -> Figure:
    x, y = _shown(sampler, data, count, seed)
    originals = scaling.fit(data)(x.astype("float32")).numpy()
    return grid([originals, sampler.decode(sampler.encode(x, y), y)], ["x", "Dec(μ)"])


def interpolations(
    sampler: Sampler, data: Dataset, keep_norm: bool, count: int, seed: int
) -> Figure:
    """Each column walks from one picture to the next column's."""
    x, y = _shown(sampler, data, count, seed)
    z, steps = sampler.encode(x, y), np.linspace(0, 1, 9).tolist()
    next_z, next_y = (np.roll(start, -1, axis=0) for start in (z, y))
    rows = [
        sampler.decode(latent.between(z, next_z, t, keep_norm), latent.between(y, next_y, t))
        for t in steps
    ]
    return grid(rows, [f"{t:g}" for t in steps])


def edits(sampler: Sampler, data: Dataset, attribute: str, count: int, seed: int) -> Figure:
    """Dec(μ + t·v), with a row for each t."""
    vector = latent.attribute_vector(sampler, data, attribute)
    x, y = _shown(sampler, data, count, seed)
    z, steps = sampler.encode(x, y), np.linspace(-1, 1, 5)
    return grid([sampler.decode(z + t * vector, y) for t in steps], [f"{t:g}" for t in steps])


def filters(runs: Sequence[Run], count: int) -> Figure:
    """First-layer weights, with grey for zero: a square of one run's, or a row for each run."""
    if len({run.schema.shape for run in runs}) > 1:
        raise InputError("These runs' pictures differ in size. Compare runs on the same data.")
    kernels = [run.models["encoder"].get_layer("layer_1").get_weights()[0] for run in runs]
    units = min(count if len(runs) > 1 else count**2, *(kernel.shape[1] for kernel in kernels))
    tiles = [0.5 + k.T[:units] / (2 * np.abs(k.T[:units]).max(1, keepdims=True)) for k in kernels]
    rows = [tile.reshape(units, *runs[0].schema.shape) for tile in tiles]
    if len(runs) > 1:
        return grid(rows, [f"ν = {run.config.corruption:g}" for run in runs])
    return grid(
        [rows[0][start : start + count] for start in range(0, max(units - count, 0) + 1, count)]
    )


def densities(sampler: Sampler, data: Dataset, seed: int) -> Figure:
    """The slides' 1-D picture: the data, the samples and the discriminator, in scaled units."""
    scale, x = scaling.fit(data), data.sample(20_000).astype("float32")
    figure = Figure((5, 3), DPI, layout="constrained")
    axes = figure.subplots()
    drawn = sampler.sample(20_000, seed)
    for values, label, colour in ((scale(x).numpy(), "data", "black"), (drawn, "samples", "green")):
        axes.stairs(*np.histogram(values, 60, (-4, 4), density=True), label=label, color=colour)
    if "discriminator" in sampler.run.models:
        line = np.linspace(np.nanmin(x), np.nanmax(x), 200, dtype="float32")[:, None]
        logits = sampler.apply(sampler.run.models["discriminator"], line, None)
        axes.plot(scale(line).numpy()[:, 0], expit(logits), "b--", label="D(x)")
    axes.set(xlabel="Standard deviations from the data's mean", xlim=(-4, 4), ylim=(0, 1))
    axes.legend()
    return figure


@matplotlib.rc_context({"text.parse_math": False})
def grid(rows: Sequence[np.ndarray], captions: Sequence[str] = ()) -> Figure:
    """Rows of equally many pictures in [0, 1], with a white line around each."""
    tiles = np.stack(rows).clip(0, 1)  # (rows, columns, height, width, channels)
    tiles = tiles[..., :3] if tiles.shape[-1] >= 3 else tiles[..., [0, 0, 0]]
    side = max(tiles.shape[2:4])
    tiles = np.pad(tiles, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)], constant_values=1)
    mosaic = np.hstack(list(np.hstack(list(tiles))))
    zoom = min(max(1, 32 // side), MAX_TILE / side)
    height, width = (zoom * size / DPI for size in mosaic.shape[:2])
    figure = Figure((width, height), DPI)
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[])
    axes.imshow(mosaic, interpolation="nearest")
    middles = (np.arange(len(captions)) + 0.5) * tiles.shape[2] - 1
    axes.set_yticks(middles, [caption[:20] for caption in captions], fontsize=8)
    axes.tick_params(length=0)
    return figure


def save(figure: Figure, path: Path) -> None:
    with written_whole(path) as partial:
        figure.savefig(partial, bbox_inches="tight", pad_inches=0.02)


def _shown(sampler: Sampler, data: Dataset, count: int, seed: int) -> Rows:
    """A few rows, held-out ones if there are any, with one-hot classes."""
    x, y = latent.some(data.validation or data.test or data, count=count, seed=seed)
    return Rows(x, sampler.one_hot(y))
