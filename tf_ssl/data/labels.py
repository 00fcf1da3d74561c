"""Turns a user's labels into classes, and indices into them."""

import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tf_ssl.data import cells, limits
from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.errors import InputError

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)([.,]\d+)?")  # a code such as 007 stays text


class Labels(NamedTuple):
    classes: tuple[Any, ...]
    y: np.ndarray
    notes: tuple[str, ...] = ()


def learn(values: Any, typed: bool = False) -> Labels:
    """Labels typed into a table are tidied. Those from a program are taken as they are."""
    rows, names = _distinct(values, typed)
    counts = np.bincount(rows, minlength=len(names))
    has_blanks = any(name is None and count for name, count in zip(names, counts, strict=True))
    notes = []
    marks = [_is_minus_one(name) for name in names]
    if any(marks):
        others = [name for name in names if name is not None and not _is_minus_one(name)]
        numeric = all(_number(name) is not None for name in others)
        if [_number(name) for name in others] == [1] or (typed and has_blanks and numeric):
            notes.append("The label -1 is read as a class. Leave a label blank to mean unlabelled.")
        else:
            names = [None if mark else name for name, mark in zip(names, marks, strict=True)]
            notes += ["The label -1 is read as unlabelled."] * typed
    if typed:
        names = _respelled(names, counts, notes)
    elif len({isinstance(name, str) for name in names if name is not None}) > 1:
        names = [None if name is None else str(name) for name in names]
    classes = tuple(sorted({name for name in names if name is not None}))
    index = {name: place for place, name in enumerate(classes)}
    y = np.array([index.get(name, UNLABELLED) for name in names], np.int32)[rows]
    _refuse_measurements(classes, int(np.sum(y != UNLABELLED)), typed)
    if typed and len(classes) == len(y) > 20:
        raise InputError("Every row has a label of its own, as ids do. Choose a column of classes.")
    return Labels(classes, y, tuple(notes))


def encode(values: Any, classes: tuple[Any, ...]) -> np.ndarray:
    """Indices into classes that are already known, as for a test set."""
    rows, names = _distinct(values, typed=False)
    exact = {cells.tidy(name): place for place, name in enumerate(classes)}
    loose = {_loose(name): place for place, name in enumerate(classes)}
    indices = []
    for name in names:
        place = exact.get(cells.tidy(name), loose.get(_loose(name)))
        if name is None or (
            place is None and (_is_minus_one(name) or cells.key(name) in cells.MISSING)
        ):
            place = UNLABELLED
        if place is None:
            raise InputError(
                f"No training row has the class {name!r}. "
                "Label some training rows of that class, or take it out of the test rows."
            )
        indices.append(place)
    return np.array(indices, np.int32)[rows]


def _distinct(values: Any, typed: bool) -> tuple[np.ndarray, list[Any]]:
    """Which name each row has, and the names as plain Python values, with None for no label."""
    # NumPy would turn a list's None, NaN and -1 into text if it also held text.
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"The labels have shape {array.shape}. Give one class per row, not one-hot rows."
        )
    try:
        rows, distinct = pd.factorize(array.astype(object))
    except TypeError as error:
        raise InputError(f"Unknown label type: {error}. Give one class per row.") from error
    names = [_plain(name, typed) for name in distinct]
    return np.where(rows < 0, len(names), rows), [*names, None]


def _plain(name: Any, typed: bool) -> Any:
    if isinstance(name, np.generic):
        name = name.item()
    if isinstance(name, bytes):
        name = name.decode(errors="replace")
    if isinstance(name, float) and name.is_integer():
        return int(name)
    if isinstance(name, int | float):
        return name
    if typed:
        return None if cells.key(name) in cells.MISSING else cells.tidy(name)
    return None if str(name).strip() in ("", "nan") else str(name)


def _number(name: Any) -> float | None:
    if not isinstance(name, str):
        return name
    if not _NUMBER.fullmatch(name):
        return None
    return int(name) if name.isdigit() else _plain(float(name.replace(",", ".")), typed=False)


def _is_minus_one(name: Any) -> bool:
    return _number(name) == -1


def _loose(name: Any) -> Any:
    """What the spellings of one label share."""
    number = _number(cells.tidy(name))
    word = unicodedata.normalize("NFKC", cells.key(name)).rstrip(".")
    return word if number is None else number


def _respelled(names: list[Any], counts: np.ndarray, notes: list[str]) -> list[Any]:
    """Numbers as numbers, and each word in its commonest spelling."""
    if all(name is None or _number(name) is not None for name in names):
        return [_number(name) for name in names]
    uses: Counter[str] = Counter()
    for name, count in zip(names, counts, strict=True):
        if name is not None:
            uses[str(name)] += count
    commonest: dict[Any, str] = {}
    spelling = {}
    for name, _ in uses.most_common():
        spelling[name] = usual = commonest.setdefault(_loose(name), name)
        if usual != name and len(name) <= 2 and name.isalpha():  # case tells Aa from AA
            spelling[name] = name
            notes.append(f"The labels {name!r} and {usual!r} are read as two classes.")
        elif usual != name:
            notes.append(f"The label {name!r} is read as {usual!r}.")
    return [None if name is None else spelling[str(name)] for name in names]


def _refuse_measurements(classes: tuple[Any, ...], labelled: int, typed: bool) -> None:
    if classes and not isinstance(classes[0], str):
        seldom_repeat = len(classes) > labelled / 2
        if any(isinstance(name, float) for name in classes):  # a file may hold half-star ratings
            continuous = not typed or seldom_repeat or len(classes) > 20
        else:
            scattered = classes[-1] - classes[0] > 2 * len(classes)
            continuous = scattered and len(classes) > (30 if seldom_repeat else 200)
        if continuous or max(-classes[0], classes[-1]) >= 2**63:
            raise InputError(
                f"Unknown label type: the target is continuous, with {len(classes):,} values from "
                f"{classes[0]} to {classes[-1]}. Choose a column of classes, or bin the values."
            )
    limits.check(
        "The target", len(classes), limits.MAX_CLASSES, "classes", "Choose a column of classes"
    )
