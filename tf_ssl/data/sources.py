"""From a path, a name or objects in memory to a Dataset, or to a trained model's inputs."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tf_ssl.data import arrays, columns, labels, limits, pictures, tables
from tf_ssl.data.arrays import Part, read_idx
from tf_ssl.data.dataset import UNLABELLED, Dataset, Rows
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError, unknown

__all__ = [
    "describe", "encode", "from_memory", "read", "read_idx", "read_inputs", "require_classes",
    "row_names",
]  # fmt: skip

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".parquet", ".pq")
_DATA_SET_NAME = re.compile(r"[a-z][a-z0-9_]*(/[\w-]+)?(:[\d*]+\.[\d*]+\.[\d*]+)?")


class _Files(NamedTuple):
    """Pictures that are not read yet."""

    folder: Path
    names: list[str]
    others: list[str]


def read(source: str | Path, target: str | None = None, test: str | Path | None = None) -> Dataset:
    """Reads a file, a folder or a TensorFlow Datasets name. `test` replaces its own test rows."""
    if _is_data_set_name(source):
        from tf_ssl.data import named

        _refuse_target(source, target)
        dataset, held_out = named.read(str(source)), None
    else:
        train, held_out = _open(source, target)
        dataset = _learn(train, target)
    if test is not None:
        first, second = _open(test, target, _column_names(dataset.schema))
        held_out = second or first
    return dataset if held_out is None else _with_test(dataset, held_out)


def from_memory(x: Any, y: Any = None) -> Dataset:
    """Reads an array, a data frame or a tensor with its labels, or a tf.data.Dataset of both."""
    if hasattr(x, "element_spec"):
        if y is not None:
            raise InputError("A tf.data.Dataset brings its own labels. Leave y out.")
        x, y = _drain(x)
    return _learn(Part(_table_or_array(x), y), None)


def read_inputs(source: str | Path, schema: Schema) -> tuple[np.ndarray, Sequence[int | str]]:
    """A model's inputs from a file or folder, and each row's number or picture's file name."""
    rows = _open(source, None, _column_names(schema), splits=False)[0].x
    x = _encode(rows, schema)
    return x, rows.names if isinstance(rows, _Files) else range(len(x))


def encode(x: Any, schema: Schema) -> np.ndarray:
    """A model's inputs from an array, a data frame, a tensor or a tf.data.Dataset."""
    if hasattr(x, "element_spec"):
        x = _drain(x, schema.shape)[0]
    return _encode(_table_or_array(x), schema)


def row_names(dataset: Dataset) -> Sequence[int | str]:
    """The training rows' names, as `read_inputs` gives them."""
    return dataset.names or range(len(dataset.x))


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
        shown = (
            schema.header
            if len(schema.header) <= 40
            else (schema.header[0], "...", schema.header[-1])
        )
        remedy = f"Name the column of classes with --target. The columns: {', '.join(shown)}."
    else:
        remedy = "Label a few rows of each class, in an array called y."
    raise InputError(f"The data has no labels. {remedy}")


def describe(dataset: Dataset) -> str:
    """A few lines on what was read, and on what was left out."""
    schema, labelled = dataset.schema, dataset.y[dataset.labelled]
    size = " x ".join(map(str, schema.shape))
    rows = f"pictures of {size}" if schema.is_picture else "rows"
    held_out = f"; {len(dataset.test.x):,} more to test on" if dataset.test else ""
    lines = [f"Read {len(dataset.x):,} {rows}, {len(labelled):,} of them labelled{held_out}."]
    if schema.classes:
        counts = np.bincount(labelled, minlength=len(schema.classes))
        each = [f"{name} ({count:,})" for name, count in zip(schema.classes, counts, strict=True)]
        lines.append(f"Labels per class: {_first(each, 30)}.")
    by_kind: dict[str, list[str]] = {}
    for column in schema.columns:
        by_kind.setdefault(column.kind, []).append(column.name)
    for kind, title in (
        ("number", "Number"), ("boolean", "Yes/no"), ("category", "Category"), ("days", "Date")
    ):  # fmt: skip
        if kind in by_kind:
            lines.append(f"{title} columns used: {_first(by_kind[kind], 20)}.")
    if not schema.columns and not schema.is_picture:
        lines.append(f"Number columns used: all {size}.")
    return "\n".join([*lines, *dataset.notes])


def _first(items: list[str], count: int) -> str:
    more = f" and {len(items) - count:,} more" if len(items) > count else ""
    return ", ".join(items[:count]) + more


def _is_data_set_name(source: str | Path) -> bool:
    if not isinstance(source, str) or not _DATA_SET_NAME.fullmatch(source):
        return False
    return not Path(source.partition("/")[0]).exists()


def _column_names(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns]


def _refuse_target(source: str | Path, target: str | None) -> None:
    if target is not None:
        raise InputError(f"{source} has no columns to find {target!r} in. Leave the target out.")


def _open(
    source: str | Path, target: str | None, expected: Sequence[str] = (), splits: bool = True
) -> tuple[Part, Part | None]:
    """A source's rows, as a Table, an array or _Files, and its test rows if it has any."""
    path = Path(source).expanduser()
    with limits.reading(path, "data", "Check the path"):
        if not path.exists():
            raise _no_such_path(path)
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path} is empty. Give a file with some data.")
        idx = arrays.idx_files(path)
    if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        return _open_table(path, target, expected), None
    if path.is_file() and path.suffix.lower() == ".npz":
        train, test = arrays.read_npz(path, target)
    elif idx:
        _refuse_target(path, target)
        train, test = arrays.read_idx_files(idx)
    else:
        files = _open_pictures(path, splits)
        _refuse_target(path, target)
        return files
    return _as_rows(train), test and _as_rows(test)


def _no_such_path(path: Path) -> InputError:
    beside = [other.name for other in path.parent.glob("*")]
    nearest = get_close_matches(path.name, beside, n=1)
    hint = f"Did you mean {path.parent / nearest[0]}?" if nearest else "Check the path."
    return InputError(f"There is no file or folder {path}. {hint}")


def _open_table(path: Path, target: str | None, expected: Sequence[str]) -> Part:
    if target is None:
        return Part(tables.read(path, expected))
    table = tables.read(path, [target, *expected])
    name = columns.find(table.frame.columns, [target]).get(target)
    if name is None:
        raise unknown(f"target column in {path.name}:", target, table.frame.columns)
    return Part(table._replace(frame=table.frame.drop(columns=name)), table.frame[name])


def _open_pictures(path: Path, splits: bool) -> tuple[Part, Part | None]:
    if not path.is_dir():
        if path.suffix.lower() not in pictures.SUFFIXES:
            raise InputError(
                f"Cannot tell how to read {path}. Save it as one of {', '.join(TABLE_SUFFIXES)} "
                "or .npz, or give a folder of pictures or IDX files."
            )
        return Part(_Files(path.parent, [path.name], [])), None
    names, others = pictures.find(path)
    train, test = pictures.split(names) if splits else (dict.fromkeys(names), {})
    return (
        Part(_Files(path, list(train), others), list(train.values())),
        Part(_Files(path, list(test), []), list(test.values())) if test else None,
    )


def _as_rows(part: Part) -> Part:
    return part._replace(x=_table_or_array(part.x))


def _table_or_array(x: Any) -> Any:
    if hasattr(x, "columns"):
        return tables.from_frame(x.to_pandas() if hasattr(x, "to_pandas") else x)
    array = arrays.as_array(x)
    return array if arrays.is_numeric(array) else tables.from_array(array)


def _learn(part: Part, target: str | None) -> Dataset:
    rows = part.x
    is_table = isinstance(rows, tables.Table)
    name = getattr(part.labels, "name", None) if target is not None else None  # as the file has it
    # Labels come first, so that a wrong target is reported before the slow part.
    found = None if part.labels is None else labels.learn(part.labels, typed=name is not None)
    dataset = _learn_table(rows) if is_table else _learn_array(rows)
    if found is None:
        return dataset
    _require_a_label_each(dataset.x, found.y)
    schema = replace(dataset.schema, classes=found.classes, target=name)
    return replace(dataset, y=found.y, schema=schema, notes=dataset.notes + found.notes)


def _learn_table(table: tables.Table) -> Dataset:
    inputs, notes = columns.learn(table)
    x = columns.encode(table, inputs)
    header = tuple(table.frame.columns)
    schema = Schema((), (len(inputs),), inputs, header, offsets=arrays.offsets(x))
    return _unlabelled(arrays.flat_inputs(x, schema), schema, notes=table.notes + notes)


def _learn_array(rows: np.ndarray | _Files) -> Dataset:
    if isinstance(rows, _Files):
        x, notes = pictures.read(rows.folder, rows.names)
        if rows.others:
            notes += (f"Left out files that are not pictures: {_first(rows.others, 3)}.",)
        return _unlabelled(x, Schema((), x.shape[1:]), notes=notes, names=tuple(rows.names))
    if rows.ndim == 2:
        schema = Schema((), rows.shape[1:], offsets=arrays.offsets(rows))
        return _unlabelled(arrays.flat_inputs(rows, schema), schema)
    x = arrays.pixels(rows)
    return _unlabelled(x, Schema((), x.shape[1:], pixel_range=arrays.pixel_range(x)))


def _unlabelled(x: np.ndarray, schema: Schema, **fields: Any) -> Dataset:
    return Dataset(x, np.full(len(x), UNLABELLED, np.int32), schema, **fields)


def _require_a_label_each(x: np.ndarray, y: np.ndarray) -> None:
    if len(x) != len(y):
        raise InputError(
            f"There are {len(x):,} rows but {len(y):,} labels. "
            "Give each row one label, with -1 where it is unknown."
        )


def _with_test(dataset: Dataset, part: Part) -> Dataset:
    try:
        x = _encode(part.x, dataset.schema)
    except InputError as error:
        raise InputError(f"In the test rows: {error}") from error
    y = np.full(len(x), UNLABELLED, np.int32)
    if not dataset.schema.classes:
        return replace(dataset, test=Rows(x, y))
    if part.labels is not None:
        y = labels.encode(part.labels, dataset.schema.classes)
    _require_a_label_each(x, y)
    known = y != UNLABELLED
    if not known.any():
        raise InputError("The test rows have no labels. Label them, or leave them out.")
    notes = () if known.all() else (f"Left out {np.sum(~known):,} test rows with no label.",)
    return replace(dataset, test=Rows(x[known], y[known]), notes=dataset.notes + notes)


def _encode(rows: Any, schema: Schema) -> np.ndarray:
    if isinstance(rows, _Files):
        return _encode_pictures(rows, schema)
    if isinstance(rows, np.ndarray) and not schema.columns:
        return arrays.encode(rows, schema)
    if isinstance(rows, np.ndarray):
        rows = tables.from_array(rows.reshape(len(rows), -1))
    if not schema.columns:
        inputs = columns.by_position(rows, math.prod(schema.shape))
        return arrays.encode(columns.encode(rows, inputs), schema)
    x = columns.encode(columns.named(rows, schema.header), schema.columns)
    return arrays.flat_inputs(x, schema)


def _encode_pictures(files: _Files, schema: Schema) -> np.ndarray:
    if not schema.is_picture:
        raise InputError("The model was trained on columns, not pictures. Give it a table.")
    x = pictures.read_as(files.folder, files.names, schema.shape)
    black, white = schema.pixel_range
    return x if (black, white) == (0, 255) else x.astype(np.float32) / 255 * (white - black) + black


def _drain(stream: Any, row_shape: tuple[int, ...] | None = None) -> Part:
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
