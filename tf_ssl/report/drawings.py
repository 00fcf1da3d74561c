"""The page's pictures. Class names never enter them; the template writes those as text."""

import base64
import colorsys
import io
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps, colors, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from tf_ssl.data.schema import Schema
from tf_ssl.report.views import View

MAP_ROWS, MAP_LABELLED_ROWS = 600, 200
_NOT_CURVES = ("epoch", "seconds", "step_ms")


def curves(history: list[dict[str, float]]) -> dict[str, str]:
    """A picture for each error and loss term, by its title."""
    names = dict.fromkeys(name for row in history for name in row if name not in _NOT_CURVES)
    pictures = {}
    for name in sorted(names, key=lambda name: not name.endswith("_error")):
        epochs, values = np.array([(row["epoch"], row[name]) for row in history if name in row]).T
        figure = Figure((3.2, 2))
        axes = figure.add_axes((0.19, 0.22, 0.77, 0.72), xlabel="epoch")
        axes.plot(epochs, values, color="#1f5fa8", marker="o" if len(values) < 12 else "")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.spines[["top", "right"]].set_visible(False)
        file = io.BytesIO()
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "same"}):
            figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
        title = name.replace("_", " ").capitalize() + " (%)" * name.endswith("_error")
        pictures[title] = _embedded("svg+xml", file)
    return pictures


def thumbnail(x: np.ndarray, schema: Schema) -> str:
    black, white = schema.pixel_range
    pixels = np.clip((x.astype("float32") - black) / (white - black) * 255, 0, 255)
    pixels = pixels if x.shape[-1] == 3 else pixels.mean(axis=-1)
    picture, file = Image.fromarray(pixels.astype("uint8")), io.BytesIO()
    picture.thumbnail((64, 64))
    picture.save(file, "PNG")
    return _embedded("png", file)


def _embedded(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def colour(label: int, classes: int) -> str:
    if classes <= 10:
        return colors.to_hex(colormaps["tab10"](label))
    return colors.to_hex(colorsys.hsv_to_rgb(label * 0.618 % 1, 0.7, 0.9 - 0.15 * (label % 3)))


class Dot(NamedTuple):
    x: float  # from 0 to 1
    y: float
    label: int
    is_labelled: bool


def feature_map(pool: View, labelled: View, y: np.ndarray, seed: int) -> list[Dot]:
    """t-SNE of some rows' features: unlabelled ones by prediction, then labelled ones by label."""
    random = np.random.default_rng(seed)
    u = random.permutation(len(pool.p))[:MAP_ROWS]
    s = random.permutation(len(y))[: MAP_LABELLED_ROWS + MAP_ROWS - len(u)]
    features = np.concatenate([pool.features[u], labelled.features[s]])
    if len(features) < 5 or features.shape[1] < 2 or not np.ptp(features, axis=0).any():
        return []
    features = PCA(min(30, *features.shape), random_state=seed).fit_transform(features)
    layout = TSNE(perplexity=min(20, len(features) / 4), max_iter=400, angle=0.8, random_state=seed)
    xy = layout.fit_transform(features)
    xy = (xy - xy.min(axis=0)) / np.maximum(np.ptp(xy, axis=0), 1e-9)
    labels = np.concatenate([pool.p[u].argmax(axis=1), y[s]]).tolist()
    return [Dot(xy[i, 0], xy[i, 1], label, i >= len(u)) for i, label in enumerate(labels)]


def landmarks(dots: list[Dot], most: int = 30) -> list[Dot]:
    """The most central dot of each of the commonest classes, to write the class's name at."""
    found = []
    for label in np.argsort(-np.bincount([dot.label for dot in dots]), kind="stable")[:most]:
        if own := [dot for dot in dots if dot.label == label]:
            xy = np.array([dot[:2] for dot in own])
            found.append(own[np.linalg.norm(xy[:, None] - xy, axis=2).sum(axis=1).argmin()])
    return found
