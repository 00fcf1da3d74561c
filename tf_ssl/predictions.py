"""A run's answer for each row, and tables that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from tf_ssl.errors import listed
from tf_ssl.files import written_whole
from tf_ssl.training.run import Names, Run

_FORMULA = re.compile(r"\s*(?![+-](\d+\.?\d*)?$)[=+\-@＝＋－＠]|\t")  # but -3 and + are harmless


def are_blank(x: np.ndarray) -> np.ndarray:
    """Which rows have no value in any column that the model reads."""
    return np.isnan(x).all(axis=1) if x.ndim == 2 else np.zeros(len(x), bool)


def table(run: Run, x: np.ndarray, names: Names) -> Iterator[Sequence[Any]]:
    """The header and a line for every row. A blank row keeps its line, with no label."""
    p = run.probabilities(x, names)
    classes = run.schema.classes
    answers = zip(names, p.argmax(axis=1), p.max(axis=1).tolist(), are_blank(x), strict=True)
    yield "row", "label", "confidence"
    for name, best, confidence, blank in answers:
        yield (name, "", "") if blank else (name, classes[best], f"{confidence:.6f}")


def notes_on_blanks(x: np.ndarray) -> list[str]:
    rows = listed(np.flatnonzero(are_blank(x)).tolist(), 10)
    note = f"No label for row {rows}, counting from 0: every column that the model reads is blank."
    return [note] if rows else []


def save_csv(path: Path, lines: Iterable[Sequence[Any]]) -> None:
    with (
        written_whole(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write_csv(file, lines)


def write_csv(file: TextIO, lines: Iterable[Sequence[Any]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(as_text, line) for line in lines)


def as_text(cell: Any) -> Any:
    """With a leading apostrophe, where a spreadsheet would run the cell as a formula."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", "\n")  # csv quotes only the line ending that it writes
    return f"'{cell}" if _FORMULA.match(cell) else cell
