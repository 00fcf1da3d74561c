"""From a path, a name or objects in memory to a Dataset, or to a trained model's inputs."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tf_ssl.data import columns, inputs, memory, paths, tables
from tf_ssl.data.dataset import Dataset, Part, Rows
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError

_DATA_SET_NAME = re.compile(r"[a-z][a-z0-9_]*(/[\w-]+)?(:[\d*]+\.[\d*]+\.[\d*]+)?")


def is_name(source: str | Path) -> bool:
    """Whether it is left to TensorFlow Datasets, rather than read as a path."""
    if not isinstance(source, str) or not _DATA_SET_NAME.fullmatch(source):
        return False
    return not Path(source.partition("/")[0]).exists()


def read(source: str | Path, target: str | None = None, test: str | Path | None = None) -> Dataset:
    """Reads a file, a folder or a TensorFlow Datasets name. `test` replaces its own test rows."""
    if is_name(source):
        from tf_ssl.data import named

        paths.refuse_target(source, target)
        data, own_test = named.read(str(source)), None
    else:
        train, own_test = paths.read(source, target)
        data = inputs.learn(train, target)
    return _with_test(data, own_test if test is None else _test_part(test, data.schema, target))


def from_memory(
    x: Any, y: Any = None, target: str | None = None, test: str | Path | None = None
) -> Dataset:
    """Reads an array, a data frame or a tensor with its labels, or a tf.data.Dataset of both.

    A data frame may hold its labels itself, in the column `target`.
    """
    if memory.is_stream(x):
        if y is not None:
            raise InputError("A tf.data.Dataset brings its own labels. Leave y out.")
        x, y = memory.drain(x)
    rows, name = memory.rows(x), getattr(y, "name", None)
    if isinstance(name, str) and name in getattr(x, "columns", ()):
        raise InputError(f"The rows still hold their labels, in {name!r}. Drop that column.")
    if y is None and isinstance(rows, tables.Table):
        data = inputs.learn(columns.take_target(rows, target, "the table"), target)
    else:
        data = inputs.learn(Part(rows, y))
    return _with_test(data, None if test is None else _test_part(test, data.schema, target))


def read_test(source: str | Path, schema: Schema, target: str | None = None) -> Rows:
    """Labelled rows for a trained model: the source's test rows, or else all that it has."""
    return _test_rows(_test_part(source, schema, target), schema)[0]


def read_inputs(source: str | Path, schema: Schema) -> Dataset:
    """Every row of a file or a folder, as a trained model takes it."""
    part, _ = paths.read(source, None, _column_names(schema), splits=False)
    return inputs.follow(Part(part.x), schema)


def encode(x: Any, schema: Schema) -> np.ndarray:
    """A model's inputs from an array, a data frame, a tensor, a tf.data.Dataset or a path."""
    if isinstance(x, str | Path):
        return read_inputs(x, schema).x
    if memory.is_stream(x):
        x = memory.drain(x, schema.shape).x
    return inputs.follow(Part(memory.rows(x)), schema).x


def require_classes(dataset: Dataset) -> None:
    """Refuses data that a classifier cannot learn from."""
    schema = dataset.schema
    present = np.unique(dataset.y[dataset.labelled])
    if len(present) == 1:
        raise InputError(
            f"The labels hold one class only, {schema.classes[present[0]]!r}. "
            "Label some rows of at least two classes."
        )
    if len(present) > 1:
        return
    if schema.target is not None:
        remedy = f"Fill in {schema.target!r} for a few rows of each class."
    elif dataset.names:
        remedy = "Move a few pictures of each class into a subfolder named after the class."
    elif schema.header:
        header = schema.header
        shown = header if len(header) <= 40 else (header[0], "...", header[-1])
        remedy = f"Name the column of classes with --target. The columns: {', '.join(shown)}."
    else:
        remedy = "Label a few rows of each class, and give (x, y), or an NPZ file with x and y."
    raise InputError(f"The data has no labels. {remedy}")


def _column_names(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns]


def _test_part(source: str | Path, schema: Schema, target: str | None) -> Part:
    everything, test = paths.read(source, target or schema.target, _column_names(schema))
    return test or everything


def _test_rows(part: Part, schema: Schema) -> tuple[Rows, tuple[str, ...]]:
    try:
        test = inputs.follow(part, schema)
    except InputError as error:
        raise InputError(f"In the test rows: {error}") from error
    kept = test.labelled if schema.classes else np.arange(len(test.x))
    if not len(kept):
        raise InputError("The test rows have no labels. Label them, or leave them out.")
    notes = tuple(f"In the test rows: {note}" for note in test.notes)
    if unlabelled := len(test.x) - len(kept):
        notes += (f"Left out {unlabelled:,} test rows with no label.",)
    return Rows(test.x[kept], test.y[kept]), notes


def _with_test(data: Dataset, part: Part | None) -> Dataset:
    if part is None:
        return data
    test, notes = _test_rows(part, data.schema)
    return replace(data, test=test, notes=data.notes + notes)
