"""Rows that a program holds, as a Table or a numeric array."""

from typing import Any

import numpy as np

from tf_ssl.data import arrays, limits, tables
from tf_ssl.data.dataset import Part
from tf_ssl.errors import InputError


def rows(x: Any) -> tables.Table | np.ndarray:
    """From a data frame, or from anything like an array."""
    if hasattr(x, "columns"):
        return tables.from_frame(x.to_pandas() if hasattr(x, "to_pandas") else x)
    array = arrays.as_array(x)
    return array if arrays.is_numeric(array) else tables.from_array(array)


def is_stream(x: Any) -> bool:
    """Whether it is a tf.data.Dataset, without importing TensorFlow."""
    return hasattr(x, "element_spec")


def drain(stream: Any, row_shape: tuple[int, ...] | None = None) -> Part:
    """A tf.data.Dataset of x or of (x, y), batched or not, as arrays."""
    if int(stream.cardinality()) == -1:
        raise InputError("The tf.data.Dataset never ends. Take out its repeat().")
    specs = stream.element_spec
    paired = isinstance(specs, tuple)
    specs = specs if paired else (specs,)
    if len(specs) > 2 or not all(hasattr(spec, "shape") for spec in specs):
        raise InputError("The tf.data.Dataset must give (x, y) pairs of tensors. Map it to those.")
    xs: list[np.ndarray] = []
    ys: list[np.ndarray] = []
    count = 0
    for element in (
        stream if _is_batched(specs, row_shape) else stream.batch(1)
    ).as_numpy_iterator():
        x, *y = element if paired else (element,)
        count += x.size
        limits.check("The tf.data.Dataset", count, limits.MAX_VALUES, "values or more")
        xs.append(x)
        ys += y
    if len({x.shape[1:] for x in xs}) != 1:
        raise InputError("The tf.data.Dataset must give some rows, all of one shape.")
    return Part(np.concatenate(xs), np.concatenate(ys) if ys else None)


def _is_batched(specs: tuple[Any, ...], row_shape: tuple[int, ...] | None) -> bool:
    x, *y = (tuple(spec.shape) for spec in specs)
    if y:  # an unbatched label is a scalar, or else does not share x's first axis
        return len(x) > 1 and y[0][:1] == x[:1]
    holds_rows = row_shape in (x[1:], (*x[1:], 1))
    return len(x) == 4 or (len(x) > 1 and (x[0] is None or holds_rows))
