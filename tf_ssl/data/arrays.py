"""Brings arrays into the form that a model takes."""

import math
from typing import Any

import numpy as np

from tf_ssl.data import limits
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError

_LARGEST = 1e30  # leaves float32 room to subtract and scale


def as_array(x: Any) -> np.ndarray:
    """Any array-like as (rows, columns) or (rows, height, width, channels)."""
    limits.check("The data", math.prod(getattr(x, "shape", ())), limits.MAX_VALUES, "values")
    try:
        array = np.asarray(x.toarray() if hasattr(x, "toarray") else x)
    except ValueError as error:
        raise InputError("The rows differ in shape. Give them all the same shape.") from error
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Give real and imaginary parts as columns.")
    if array.ndim not in (2, 3, 4) or array.size == 0:
        raise InputError(
            f"The data has shape {array.shape}. Reshape your data to (rows, columns) or "
            "(rows, height, width[, channels]), with at least one of each."
        )
    if array.ndim > 2 and not is_numeric(array):
        raise InputError(f"The pictures hold {array.dtype} values. Give them as numbers.")
    if array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:
        return array.transpose(0, 2, 3, 1)  # channels first, as PyTorch keeps them
    return array[..., None] if array.ndim == 3 else array


def is_numeric(x: np.ndarray) -> bool:
    return x.dtype.kind in "biuf"


def offsets(x: np.ndarray) -> tuple[float, ...]:
    """What to subtract from columns, such as timestamps, whose spread float32 would round away."""
    sample = x[:: len(x) // 2000 + 1].astype(np.float64)
    shifts = np.zeros(x.shape[1])
    for place in np.flatnonzero((np.abs(sample) > 1000).any(axis=0)):
        values = sample[np.isfinite(sample[:, place]), place]
        if values.size:
            low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], method="nearest")
            if abs(middle) > 1000 * (high - low):
                shifts[place] = np.round(middle)
    return tuple(shifts.tolist()) if shifts.any() else ()


def flat_inputs(x: np.ndarray, schema: Schema) -> np.ndarray:
    if x.dtype.kind == "f":
        unusable = (x > np.float32(_LARGEST)) | (x < np.float32(-_LARGEST))
        if unusable.any():
            row, place = np.argwhere(unusable)[0].tolist()
            name = schema.columns[place].name if schema.columns else place
            raise InputError(
                f"Row {row} (counting from 0) of column {name!r} holds {x[row, place]}, which is "
                "infinite or too large. Correct it or leave it blank."
            )
    return np.ascontiguousarray(x - np.array(schema.offsets) if schema.offsets else x, np.float32)


def pixels(x: np.ndarray) -> np.ndarray:
    """Pictures as uint8 if they hold integers from 0 to 255, and otherwise as float32."""
    if x.dtype.kind in "iu" and x.min() >= 0 and x.max() <= 255:
        return np.ascontiguousarray(x, np.uint8)
    x = np.ascontiguousarray(x, np.float32)
    unusable = ~np.isfinite(x).all(axis=(1, 2, 3))
    if unusable.any():
        raise InputError(
            f"Picture {unusable.argmax()} (counting from 0) holds NaN or inf. Fix or remove it."
        )
    return x


def pixel_range(x: np.ndarray) -> tuple[float, float]:
    """The values that stand for black and for white."""
    low, high = float(x.min()), float(x.max())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    if low >= 0 and 127 < high <= 255:
        return 0.0, 255.0
    return low, high if high > low else low + 1


def encode(x: np.ndarray, schema: Schema) -> np.ndarray:
    """A numeric array as the model of this schema takes it."""
    size = math.prod(schema.shape)
    if x.shape[1:] == (size,) or (not schema.is_picture and x[0].size == size):
        x = x.reshape(-1, *schema.shape)
    if x.shape[1:] != schema.shape:
        raise InputError(
            f"The rows have shape {x.shape[1:]}, but the model was trained on {schema.shape}. "
            "Give rows like the training rows."
        )
    if not schema.is_picture:
        return flat_inputs(x, schema)
    x = pixels(x)
    black, white = schema.pixel_range
    brightest = x.max()
    too_dark = white == 255 and brightest <= 1 and (x % 1).any()
    if too_dark or brightest > white + 20 * (white - black):
        raise InputError(
            f"The pixels reach {brightest:g}, but the model was trained on pixels from {black:g} "
            f"to {white:g}. Scale them as in training."
        )
    return x
