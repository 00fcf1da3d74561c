"""Settings read off the data, for sets that no preset covers.

Each rule gives roughly the thesis's value on MNIST, and scales it to other data. The rest were
chosen on validation rows of three small sets; docs/own-data.md has the errors.
"""

import math
from typing import Any

import keras
import numpy as np

from tf_ssl.data.dataset import Dataset
from tf_ssl.settings.config import Config

NARROW = 256  # with fewer features, the thesis's network is needlessly large
SAMPLE = 1500  # rows


def for_ladder(config: Config, data: Dataset, scaling: keras.Model) -> dict[str, Any]:
    if "zca" in config.names() and config.zca:  # whitening sets the scale, which the defaults suit
        return {"epochs": epochs_for(len(data.x), config.unlabelled_batch)}
    sample = scaling(data.sample(SAMPLE).astype("float32")).numpy()
    sample = sample.reshape(len(sample), -1)
    sample -= sample.mean(axis=0)
    features = sample.shape[1]
    products = sample @ sample.T  # (rows, rows), so that wide rows stay cheap

    # The deviation along a typical principal axis, weighted by variance: √(Σλ² / Σλ).
    total = max(float(np.trace(products)), 1e-12)
    spread = math.sqrt(float(np.square(products, dtype="float64").sum()) / total / len(sample))
    near = neighbour_distance(sample)
    # Where a few axes hold most of the variance, the spread alone would blur the classes.
    sigma = min(0.23 * spread, 0.2 * near) or 0.3
    step = (0.35 if features < NARROW else 0.5) * near

    settings: dict[str, Any] = {
        "noise": sigma,
        # Per unit of noise variance, denoising counts for more the more features there are.
        "lambda_0": 1000 * math.sqrt(features / 784) * (0.3 / sigma) ** 2,
        "epsilon_0": step,
        "epochs": epochs_for(len(data.x), config.unlabelled_batch),
    }
    if features < NARROW:
        settings |= _for_narrow_rows(config, data)
    if "at_epsilon" in config.method.defaults:
        settings["at_epsilon"] = step
    if config.method.defaults.get("noise") == 0:
        del settings["noise"]
    return {name: _rounded(value) for name, value in settings.items()}


def _for_narrow_rows(config: Config, data: Dataset) -> dict[str, Any]:
    """A small network on a short schedule, which grows with the labels that it has to fit."""
    batch = config.over({"unlabelled_batch": 100}).unlabelled_batch
    most = int(np.clip(2 * len(data.labelled), 1000, 6000))
    return {
        "widths": [128, 64],
        "hidden_noise": 0.3,
        "lambda_1": 1.0,
        "learning_rate": 0.004,
        "decay": 0.3,
        "unlabelled_batch": batch,
        "epochs": epochs_for(len(data.x), batch, most),
    }


def neighbour_distance(x: np.ndarray) -> float:
    """The median distance from a flat row to its nearest different one, within a sample."""
    centred = x[:: math.ceil(len(x) / SAMPLE)] - x.mean(axis=0)
    products = centred @ centred.T
    lengths = np.diag(products)
    squared = lengths[:, None] + lengths - 2 * products
    nearest = np.where(squared > 1e-4 * lengths.mean(), squared, np.inf).min(axis=1)
    median = np.median(nearest) if np.isfinite(nearest).all() else 0.0
    # In two or three dimensions neighbours all but touch, far closer than classes come.
    return max(math.sqrt(median), 0.2 * math.sqrt(lengths.mean()))


def epochs_for(rows: int, batch: int, most: int = 6000) -> int:
    """A hundred passes, but from 300 to `most` steps."""
    steps = math.ceil(rows / batch)
    return math.ceil(np.clip(100 * steps, 300, most) / steps)


def _rounded(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value
