"""What the readers refuse: data too large to train on in memory."""

import zipfile
from pathlib import Path

from tf_ssl.errors import InputError

MAX_VALUES = 2_000_000_000  # rows times the numbers in a row
MAX_CELLS = 200_000_000  # of a table, which takes far more memory per value while it is read
MAX_COLUMNS = 20_000
MAX_TEXT_BYTES = 1_000_000_000  # a CSV file, or an unpacked workbook
MAX_ARRAY_BYTES = 8_000_000_000  # unpacked NPZ, IDX or Parquet
MAX_PICTURE_PIXELS = 80_000_000
MAX_CLASSES = 1_000


def check(what: object, size: int, limit: int, unit: str, remedy: str = "Use part of it") -> None:
    if size > limit:
        raise InputError(f"{what} holds {size:,} {unit}, past the limit of {limit:,}. {remedy}.")


def check_table(what: object, rows: int, columns: int) -> None:
    check(what, columns, MAX_COLUMNS, "columns", "Save wide data as an NPZ file")
    check(what, rows * columns, MAX_CELLS, "cells", "Use fewer rows, or an NPZ file")


def check_archive(path: Path, limit: int) -> None:
    """Trusts the stated sizes, since zipfile never unpacks more than they say."""
    with zipfile.ZipFile(path) as archive:
        check(path, sum(item.file_size for item in archive.infolist()), limit, "bytes unpacked")
