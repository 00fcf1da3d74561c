"""Reads NPZ and IDX files."""

import gzip
import math
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from tf_ssl.data import limits
from tf_ssl.data.dataset import Part
from tf_ssl.errors import InputError, refusing, unknown

_X_NAMES = ("x", "x_train", "train_x", "train_images", "images", "data", "features", "arr_0")
_Y_NAMES = ("y", "y_train", "train_y", "train_labels", "labels", "label", "target", "arr_1")
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_IDX_IMAGES = re.compile(r"images[-.]idx\d-ubyte(\.gz)?$")


def read_npz(path: Path, target: str | None) -> tuple[Part, Part | None]:
    """The training rows, and the test rows if there are any."""
    with refusing(
        f"Cannot read {path} as NPZ", "Save arrays of numbers or of str with numpy.savez"
    ):
        if not zipfile.is_zipfile(path):
            raise ValueError("it is not a zip archive")
        limits.check_archive(path, limits.MAX_ARRAY_BYTES)
        with np.load(path, allow_pickle=False) as archive:
            stored = {name.lower(): name for name in archive.files}

            def first(*names: str) -> np.ndarray | None:
                return next((archive[stored[name]] for name in names if name in stored), None)

            if target is not None and target.lower() not in stored:
                raise unknown("target array", target, archive.files)
            y_names = _Y_NAMES if target is None else (target.lower(),)
            others = [name for name in stored if name not in y_names]
            x = first(*_X_NAMES, *(others if len(others) == 1 else ()))
            if x is None:
                raise InputError(
                    f"{path} holds the arrays {archive.files}. Call the rows x and the labels y."
                )
            test = Part(
                first("x_test", "test_x", "test_images"), first("y_test", "test_y", "test_labels")
            )
            return Part(x, first(*y_names)), None if test.x is None else test


def idx_files(source: Path) -> list[Path]:
    """The IDX files of pictures at a path, each once even if it is there gzipped too."""
    paths = sorted(source.iterdir(), reverse=True) if source.is_dir() else [source]
    paths = [path for path in paths if _IDX_IMAGES.search(path.name) and path.name[0] != "."]
    by_name = {path.name.removesuffix(".gz"): path for path in paths if path.is_file()}
    return sorted(by_name.values())


def read_idx_files(paths: list[Path]) -> tuple[Part, Part | None]:
    """The training rows, and the test rows if there are any."""
    test = [path for path in paths if re.search(r"(^|[-_])(t10k|test)[-_]", path.name)]
    train = [path for path in paths if path not in test]
    if len(train) > 1 or len(test) > 1:
        names = ", ".join(path.name for path in paths)
        raise InputError(f"{paths[0].parent} holds several sets: {names}. Name one of the files.")
    parts = [_idx_part(path) for path in train + test]
    return parts[0], parts[1] if len(parts) > 1 else None


def _idx_part(images: Path) -> Part:
    stem = _IDX_IMAGES.sub("labels", images.name)
    labels = sorted(path for path in images.parent.iterdir() if path.name.startswith(stem))
    labels = [path for path in labels if path.is_file() and "ubyte" in path.name]
    return Part(read_idx(images), read_idx(labels[0]) if labels else None)


def read_idx(path: str | Path) -> np.ndarray:
    """The array in an IDX file, which is gzipped if its name ends in .gz."""
    path = Path(path)
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with refusing(f"Cannot read {path} as IDX", "Get a fresh copy"), opener(path, "rb") as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES:
            raise ValueError("it has no IDX header")
        dtype = np.dtype(_IDX_TYPES[magic[2]])
        shape = np.frombuffer(file.read(4 * magic[3]), ">u4").tolist()
        size = math.prod(shape) * dtype.itemsize
        limits.check(path, size, limits.MAX_ARRAY_BYTES, "bytes unpacked")
        data = file.read(size + 1)
        if len(data) != size:
            raise ValueError(f"its length does not fit its stated shape {tuple(shape)}")
        return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="))
