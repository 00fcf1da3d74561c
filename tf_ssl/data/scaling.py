"""The learned preprocessing, as a Keras model that is saved inside the classifier.

It uses stock operations on constants only, so that it loads without this package, exports to
every format and compiles under XLA.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from tf_ssl.data.dataset import Dataset

MAX_DEVIATIONS = 8.0  # a value further from the mean counts as this far


def fit(dataset: Dataset) -> keras.Model:
    """Maps float32 (batch, *schema.shape) to pictures in [0, 1], or to flat, finite features."""
    rows = keras.Input(dataset.schema.shape, dtype="float32", name="rows")
    if dataset.schema.is_picture:
        black, white = dataset.schema.pixel_range
        scaled = ops.divide(ops.subtract(rows, black) if black else rows, white - black)
    else:
        scaled = _features(rows, dataset)
    return keras.Model(rows, scaled, name="scaling")


def _features(rows: Any, dataset: Dataset) -> Any:
    """Numbers, then one-hot categories, then a flag for each column that training found gaps in."""
    x = dataset.x
    sizes = {
        place: len(column.categories)
        for place, column in enumerate(dataset.schema.columns)
        if column.kind == "category"
    }
    numbers = [place for place in range(x.shape[1]) if place not in sizes]
    gappy = np.flatnonzero(np.isnan(x.min(axis=0))).tolist()
    parts = []
    if not sizes and not gappy and _share_one_unit(x):
        parts.append(ops.clip(_scaled(rows, np.float32(0), 1 / np.float32(x.max())), 0.0, 1.0))
    elif numbers:
        mean, scale = np.array([_mean_and_scale(x[:, place]) for place in numbers], np.float32).T
        standard = _scaled(_take(rows, numbers), mean, scale)
        parts.append(ops.clip(standard, -MAX_DEVIATIONS, MAX_DEVIATIONS))
    if sizes:
        # Each column is repeated once per category. An unseen or missing code equals none.
        repeated = _take(rows, [place for place, size in sizes.items() for _ in range(size)])
        codes = np.concatenate([np.arange(size, dtype=np.float32) for size in sizes.values()])
        parts.append(ops.cast(ops.equal(repeated, codes), "float32"))
    if gappy:
        parts.append(ops.cast(ops.isnan(_take(rows, gappy)), "float32"))
    return ops.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]


def _take(rows: Any, places: list[int]) -> Any:
    if places == list(range(rows.shape[1])):
        return rows
    return ops.take(rows, np.array(places, np.int32), axis=1)


def _scaled(rows: Any, centre: Any, scale: Any) -> Any:
    """(rows - centre) * scale, with a missing value at the centre."""
    centred = ops.subtract(rows, np.atleast_1d(centre))
    return ops.multiply(ops.where(ops.isnan(rows), 0.0, centred), np.atleast_1d(scale))


def _mean_and_scale(column: np.ndarray) -> tuple[float, float]:
    """Standardises a column as if its wild values, such as a 999999 for unknown, were absent."""
    values = column[~np.isnan(column)].astype(np.float64)
    if not values.size:
        return 0.0, 0.0
    low, high = (
        np.quantile(values, 0.05, method="higher"),
        np.quantile(values, 0.95, method="lower"),
    )
    if high > low:
        reach = 10 * (high - low)
        values = values[(values >= low - reach) & (values <= high + reach)]
    varies = values.max() - values.min() > 1e-30
    return values.mean(), 1 / values.std() if varies else 0.0


def _share_one_unit(x: np.ndarray) -> bool:
    """Whether the columns are like pixels: many, from zero up to one common ceiling.

    Standardising would blow a border pixel's rare ink up into the largest input.
    """
    low, high = x.min(axis=0), x.max(axis=0)
    varying = high > low
    if x.shape[1] < 32 or low.min() < 0 or not varying.any():
        return False
    spanning = (low <= 0.1 * high.max()) & (high >= 0.8 * high.max())
    # A faint column that is seldom zero is no border pixel, but a measurement in another unit.
    faint = varying & (high < 0.1 * high.max())
    in_other_unit = (np.count_nonzero(x[:, faint], axis=0) > len(x) / 4).any()
    return bool(spanning[varying].mean() >= 0.6 and not in_other_unit)
