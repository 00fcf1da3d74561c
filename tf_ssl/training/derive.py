"""Settings read off the data, for sets that no preset covers.

Each rule gives roughly the thesis's value on MNIST, and scales it to other data.
"""

import math
from typing import Any

import keras
import numpy as np

from tf_ssl.data.dataset import Dataset
from tf_ssl.settings.config import Config


def for_ladder(config: Config, data: Dataset, scaling: keras.Model) -> dict[str, Any]:
    sample = scaling(data.sample(1500).astype("float32")).numpy()
    sample = sample.reshape(len(sample), -1)
    sample -= sample.mean(axis=0)
    features = sample.shape[1]
    products = sample @ sample.T  # (rows, rows), so that wide rows stay cheap

    # The deviation along a typical principal axis, weighted by variance: √(Σλ² / Σλ).
    total = max(float(np.trace(products)), 1e-12)
    spread = math.sqrt(float(np.square(products, dtype="float64").sum()) / total / len(sample))
    sigma = 0.23 * spread or 0.3
    step = 0.5 * neighbour_distance(products)

    settings: dict[str, Any] = {
        "noise": sigma,
        # Denoising weighs as much as on MNIST, per feature and per unit of noise variance.
        "lambda_0": 1000 * (features / 784) * (0.3 / sigma) ** 2,
        "epsilon_0": step,
        "epochs": epochs_for(len(data.x), config.unlabelled_batch),
    }
    if features < 256:
        settings["widths"] = [256, 128, 128]
    if "at_epsilon" in config.method.defaults:
        settings["at_epsilon"] = step
    if config.method.defaults.get("noise") == 0:
        del settings["noise"]
    return {name: _rounded(value) for name, value in settings.items()}


def neighbour_distance(products: np.ndarray) -> float:
    """The median distance from a row to its nearest different row, given their inner products."""
    lengths = np.diag(products)
    squared = lengths[:, None] + lengths - 2 * products
    nearest = np.where(squared > 1e-4 * lengths.mean(), squared, np.inf).min(axis=1)
    return math.sqrt(np.median(nearest)) if np.isfinite(nearest).all() else 0.0


def epochs_for(rows: int, batch: int) -> int:
    """A hundred passes, but from 300 to 6,000 steps."""
    steps = math.ceil(rows / batch)
    return math.ceil(np.clip(100 * steps, 300, 6000) / steps)


def _rounded(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value
