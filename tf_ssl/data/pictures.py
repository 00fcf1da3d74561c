"""Reads folders of picture files."""

import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tf_ssl.data import limits
from tf_ssl.errors import InputError, refusing

SUFFIXES: tuple[str, ...] = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff")
SUFFIXES += (".webp", ".pgm", ".ppm")
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
MAX_SIDE = 64  # larger pictures are shrunk
UNLABELLED_FOLDERS = ("unlabelled", "unlabeled")
SPLIT_FOLDERS = ("train", "val", "valid", "validation", "test")


class Files(NamedTuple):
    """Pictures that are not read yet."""

    folder: Path
    names: list[str]
    others: list[str]


def find(folder: Path) -> tuple[list[str], list[str]]:
    """The relative names of a folder's pictures, and of its other files. Neither are hidden."""
    names = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)}  # a link may lead back up
        folders[:] = [n for n in folders if _is_shown(n) and (here / n).resolve() not in above]
        inside = here.relative_to(folder)
        names += [(inside / name).as_posix() for name in files if _is_shown(name)]
    names.sort()
    pictures = [name for name in names if name.lower().endswith(SUFFIXES)]
    if not pictures:
        example = (
            f" To read a file in it, name the file, as in {folder / names[0]}." if names else ""
        )
        raise InputError(
            f"{folder} holds no pictures ({', '.join(FORMATS)}) and no IDX files. "
            f"Put pictures in it, in a subfolder per class.{example}"
        )
    return pictures, [name for name in names if not name.lower().endswith(SUFFIXES)]


def split(names: list[str]) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """The label of each training picture, and of each test picture if there is a test/ folder."""
    has_splits = any(name.lower().startswith("train/") for name in names)
    train: dict[str, str | None] = {}
    test: dict[str, str | None] = {}
    for name in names:
        folders = name.split("/")[:-1]
        part = train
        if has_splits and folders and folders[0].lower() in SPLIT_FOLDERS:
            part = test if folders.pop(0).lower() == "test" and folders else train
        labelled = folders and folders[0].lower() not in UNLABELLED_FOLDERS
        part[name] = folders[0].strip() if labelled else None
    return train, test


def read(folder: Path, names: list[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Pictures at their median size, and in grey if none has colour, with a note on resizing."""
    sizes, grey = [], True
    for name in names:
        with _opened(folder / name) as picture:
            # Asking a PNG for its orientation would decode it.
            exif = picture.getexif() if "exif" in picture.info else Image.Exif()
            on_its_side = exif.get(ExifTags.Base.Orientation, 1) > 4
            sizes.append(picture.size if on_its_side else picture.size[::-1])
            grey &= Image.getmodebase(picture.mode) == "L" and picture.mode != "P"
    usual = np.quantile(sizes, 0.5, axis=0, method="lower")
    height, width = (max(1, round(side * min(1, MAX_SIDE / usual.max()))) for side in usual)
    x = read_as(folder, names, (height, width, 1 if grey else 3))
    if not grey and all((picture == picture[..., :1]).all() for picture in x):
        x = x[..., :1].copy()
    resized = sum(size != (height, width) for size in sizes)
    note = f"Resized {resized:,} of the pictures to {height} high and {width} wide."
    return x, (note,) if resized else ()


def read_as(folder: Path, names: list[str], shape: tuple[int, ...]) -> np.ndarray:
    """(pictures, *shape) uint8."""
    height, width, channels = shape
    modes = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
    if channels not in modes:
        raise InputError(f"The model takes {channels} channels. Give the pictures as an NPZ file.")
    limits.check(folder, len(names) * math.prod(shape), limits.MAX_VALUES, "pixel values")
    x = np.empty((len(names), *shape), np.uint8)
    for row, name in enumerate(names):
        with _opened(folder / name) as picture:
            picture.draft(None, (4 * max(height, width),) * 2)  # decodes a large JPEG faster
            plain = _converted(ImageOps.exif_transpose(picture), modes[channels])
            x[row] = np.asarray(plain.resize((width, height))).reshape(shape)
    return x


def _converted(picture: Image.Image, mode: str) -> Image.Image:
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit values at 255
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.mode == "F":
        raise ValueError("its floating-point pixels have no fixed black and white")
    if picture.has_transparency_data and not mode.endswith("A"):
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture.convert(mode)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with (
        refusing(f"Cannot read {path} as a picture", "Replace or remove it"),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=FORMATS) as picture,
    ):
        pixels = picture.width * picture.height  # our limit is below Pillow's
        limits.check(path, pixels, limits.MAX_PICTURE_PIXELS, "pixels", "Shrink it")
        yield picture


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "Thumbs.db", "desktop.ini")
