"""Figures for looking at a classifier and inside a Ladder network. A notebook shows them inline."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tf_ssl import costs
from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.generation.grids import grid
from tf_ssl.layers.moments import normalise
from tf_ssl.models import LadderNetwork
from tf_ssl.noise import Noise
from tf_ssl.training.run import Run

SHOWN = 12  # pictures in a row


def history(run: Run) -> Figure:
    """Each loss term and error, by epoch."""
    names = [name for name in run.history[-1] if name not in ("epoch", "seconds", "step_ms")]
    figure, panels = _panels(len(names), 2.6)
    for axes, name in zip(panels, names, strict=True):
        points = [(row["epoch"], row[name]) for row in run.history if name in row]
        axes.plot(*zip(*points, strict=True), ".-")
        axes.set(title=name.replace("_", " "), xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    return figure


def by_class(run: Run, pictures: np.ndarray) -> Figure:
    """A row for each predicted class, from its surest picture to its least sure."""
    p, rows = run.predict_proba(pictures), {}
    for label in np.unique(p.argmax(axis=1)):
        own = np.flatnonzero(p.argmax(axis=1) == label)
        ranks = np.linspace(1, 0, SHOWN) ** 3 * (len(own) - 1)  # most of them from the unsure end
        chosen = pictures[own[np.argsort(p[own, label])[np.ceil(ranks).astype(int)]]].astype(
            "float32"
        )
        rows[str(run.schema.classes[label])] = run.model.get_layer("scaling")(chosen)
    return grid(list(rows.values()), list(rows))


def boundaries(runs: Mapping[str, Run], x: np.ndarray, y: np.ndarray) -> Figure:
    """For two features and two classes, 0 and 1: each run's probabilities behind the rows."""
    margin, known = 0.15 * np.ptp(x, axis=0), y != UNLABELLED
    plane = np.meshgrid(*np.linspace(x.min(axis=0) - margin, x.max(axis=0) + margin, 120).T)
    figure, panels = _panels(len(runs), 3.2)
    for axes, (title, run) in zip(panels, runs.items(), strict=True):
        p = run.predict_proba(np.reshape(plane, (2, -1)).T)[:, 1].reshape(plane[0].shape)
        axes.pcolormesh(*plane, p, cmap="coolwarm", vmin=-0.5, vmax=1.5)
        axes.scatter(*x[~known].T, s=3, color="dimgrey")
        axes.scatter(*x[known].T, c=y[known], s=70, cmap="coolwarm", edgecolors="black")
        axes.set(title=title, xticks=[], yticks=[])
    return figure


def denoised_pictures(model: LadderNetwork, pictures: np.ndarray) -> Figure:
    """The input's z, z̃ and ẑ. Give a whole batch, since its moments normalise each layer."""
    return grid([z[:SHOWN] for z in _denoised(model, pictures)[0]], ["clean", "noisy", "denoised"])


def denoised_layers(model: LadderNetwork, x: np.ndarray) -> Figure:
    """At each layer, some units' z̃ and ẑ against their clean z, with the mean squared errors."""
    layers = _denoised(model, x)
    figure, panels = _panels(len(layers), 2.8)
    for axes, (layer, (clean, *others)) in zip(panels, sorted(layers.items()), strict=True):
        some = np.random.default_rng(0).integers(clean.size, size=500)
        for name, z in zip(("noisy", "denoised"), others, strict=True):
            label = f"{name}: {float(costs.squared_error(clean, z)):.3f}"
            axes.scatter(clean.flat[some], z.flat[some], s=3, label=label)
        axes.set(title=f"layer {layer}", xlabel="clean z")
        axes.legend(loc="upper left", markerscale=3, fontsize=8)
    return figure


def adversarial_directions(model: LadderNetwork, pictures: np.ndarray, size: float) -> Figure:
    """Each picture, its virtual adversarial direction with grey for 0, and a step of `size`."""
    x = model.whitening(model.scaled(pictures))
    d = model.direction(model.encoder.run(x), 0, Noise.at(0))
    stretched = 0.5 + 0.5 * d / (tf.reduce_max(tf.abs(d), (1, 2, 3), keepdims=True) + 1e-12)
    rows = [row[:SHOWN] for row in (x, stretched, x + size * d)]
    return grid(rows, ["x", "d", f"x + {size:g} d"])


def _denoised(model: LadderNetwork, x: np.ndarray) -> dict[int, list[np.ndarray]]:
    """z, z̃ and ẑ, as Eq. 3.3 compares them, for each layer with a denoising cost."""
    x = model.whitening(model.scaled(x))
    clean, noisy = model.encoder.run(x), model.encoder.run(x, Noise.at(0))
    estimates, layers = model.decoder.denoise(noisy), {}
    for layer in model.lambdas:
        estimate = normalise(estimates[layer], clean.moments[layer]) if layer else estimates[layer]
        layers[layer] = [np.asarray(z) for z in (clean.z[layer], noisy.z[layer], estimate)]
    return layers


def _panels(count: int, width: float) -> tuple[Figure, np.ndarray]:
    figure = Figure((width * count, 2.6), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]
