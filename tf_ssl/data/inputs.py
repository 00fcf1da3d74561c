"""From rows as they were read to a model's inputs: learning a schema, and following one."""

import math
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from tf_ssl.data import arrays, columns, labels, pictures, tables
from tf_ssl.data.dataset import UNLABELLED, Dataset, Part
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError, listed


def learn(part: Part, target: str | None = None) -> Dataset:
    """Training rows, with the schema that they show."""
    name = getattr(part.labels, "name", None) if target is not None else None  # as the file has it
    # Labels come first, so that a wrong target is reported before the slow part.
    found = None if part.labels is None else labels.learn(part.labels, typed=name is not None)
    if isinstance(part.x, tables.Table):
        data = _learn_table(part.x, None if found is None else found.y)
    else:
        data = _learn_array(part.x)
    if found is None:
        return data
    schema = replace(data.schema, classes=found.classes, target=name)
    return _labelled(replace(data, schema=schema, notes=data.notes + found.notes), found.y)


def follow(part: Part, schema: Schema) -> Dataset:
    """Other rows and any labels of theirs, in a schema that is already known."""
    rows = part.x
    if isinstance(rows, pictures.Files):
        data = _unlabelled(_encode_pictures(rows, schema), schema, names=tuple(rows.names))
    else:
        x = _encode(rows, schema)
        notes = rows.notes if isinstance(rows, tables.Table) else ()
        data = _unlabelled(x, schema, notes=notes + columns.notes_on_unseen(x, schema.columns))
    if part.labels is None or not schema.classes:
        return data
    return _labelled(data, labels.encode(part.labels, schema.classes))


def _learn_table(table: tables.Table, y: np.ndarray | None) -> Dataset:
    inputs, notes = columns.learn(table)
    x = columns.encode(table, inputs)
    if y is not None and len(y) == len(x) and (gone := _come_with_labels(x, y)).any():
        names = list(dict.fromkeys(column.name for column in compress(inputs, gone)))
        notes += (f"Left out {listed(names)}: blank wherever the label is.",)
        x, inputs = x[:, ~gone], tuple(compress(inputs, ~gone))
    header = tuple(table.frame.columns)
    schema = Schema((), (len(inputs),), inputs, header, offsets=arrays.offsets(x))
    return _unlabelled(arrays.flat_inputs(x, schema), schema, notes=table.notes + notes)


def _come_with_labels(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Columns such as a labeller's remark, which would flatter the estimate and help no row."""
    blank, known = np.isnan(x), y != UNLABELLED
    found = blank[~known].all(axis=0) & (2 * blank[known].sum(axis=0) < known.sum())
    return found & (np.sum(~known) >= 10) & ~found.all()


def _learn_array(rows: np.ndarray | pictures.Files) -> Dataset:
    if isinstance(rows, pictures.Files):
        x, notes = pictures.read(rows.folder, rows.names)
        if rows.others:
            notes += (f"Left out files that are not pictures: {listed(rows.others, 3, str)}.",)
        return _unlabelled(x, Schema((), x.shape[1:]), notes=notes, names=tuple(rows.names))
    if rows.ndim == 2:
        schema = Schema((), rows.shape[1:], offsets=arrays.offsets(rows))
        return _unlabelled(arrays.flat_inputs(rows, schema), schema)
    x = arrays.pixels(rows)
    return _unlabelled(x, Schema((), x.shape[1:], pixel_range=arrays.pixel_range(x)))


def _unlabelled(x: np.ndarray, schema: Schema, **fields: Any) -> Dataset:
    return Dataset(x, np.full(len(x), UNLABELLED, np.int32), schema, **fields)


def _labelled(data: Dataset, y: np.ndarray) -> Dataset:
    if len(data.x) != len(y):
        raise InputError(
            f"There are {len(data.x):,} rows but {len(y):,} labels. "
            "Give each row one label, with -1 where it is unknown."
        )
    return replace(data, y=y)


def _encode(rows: tables.Table | np.ndarray, schema: Schema) -> np.ndarray:
    if isinstance(rows, np.ndarray) and not schema.columns:
        return arrays.encode(rows, schema)
    if isinstance(rows, np.ndarray):
        rows = tables.from_array(rows.reshape(len(rows), -1))
    if not schema.columns:
        inputs = columns.by_position(rows, math.prod(schema.shape))
        return arrays.encode(columns.encode(rows, inputs), schema)
    x = columns.encode(columns.named(rows, schema.header), schema.columns)
    return arrays.flat_inputs(x, schema)


def _encode_pictures(files: pictures.Files, schema: Schema) -> np.ndarray:
    if not schema.is_picture:
        raise InputError("The model was trained on columns, not pictures. Give it a table.")
    x = pictures.read_as(files.folder, files.names, schema.shape)
    black, white = schema.pixel_range
    return x if (black, white) == (0, 255) else x.astype(np.float32) / 255 * (white - black) + black
