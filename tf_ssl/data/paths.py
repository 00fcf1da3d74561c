"""Picks the reader for a file or a folder."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from tf_ssl.data import archives, columns, memory, pictures, tables
from tf_ssl.data.dataset import Part
from tf_ssl.errors import InputError, refusing


def read(
    source: str | Path, target: str | None, expected: Sequence[str] = (), splits: bool = True
) -> tuple[Part, Part | None]:
    """A source's rows, as a Table, an array or picture Files, and its test rows if it has any."""
    with refusing(f"Cannot read {source}", "Check the path"):
        path = Path(source).expanduser()
        if not path.exists():
            raise _no_such_path(path)
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path} is empty. Give a file with some data.")
        idx = archives.idx_files(path)
    if path.is_file() and path.suffix.lower() in tables.SUFFIXES:
        table = tables.read(path, expected if target is None else [target, *expected])
        return columns.take_target(table, target, path.name), None
    if path.is_file() and path.suffix.lower() == ".npz":
        train, test = archives.read_npz(path, target)
    elif idx:
        refuse_target(path, target)
        train, test = archives.read_idx_files(idx)
    else:
        files = _pictures(path, splits)
        refuse_target(path, target)
        return files
    return _as_rows(train), test and _as_rows(test)


def refuse_target(source: str | Path, target: str | None) -> None:
    if target is not None:
        raise InputError(f"{source} has no columns to find {target!r} in. Leave the target out.")


def _no_such_path(path: Path) -> InputError:
    beside = [other.name for other in path.parent.glob("*")]
    nearest = get_close_matches(path.name, beside, n=1)
    hint = f"Did you mean {path.parent / nearest[0]}?" if nearest else "Check the path."
    return InputError(f"There is no file or folder {path}. {hint}")


def _pictures(path: Path, splits: bool) -> tuple[Part, Part | None]:
    if not path.is_dir():
        if path.suffix.lower() not in pictures.SUFFIXES:
            raise InputError(
                f"Cannot tell how to read {path}. Save it as one of {', '.join(tables.SUFFIXES)} "
                "or .npz, or give a folder of pictures or IDX files."
            )
        return Part(pictures.Files(path.parent, [path.name], [])), None
    names, others = pictures.find(path)
    train, test = pictures.split(names) if splits else (dict.fromkeys(names), {})
    return (
        Part(pictures.Files(path, list(train), others), list(train.values())),
        Part(pictures.Files(path, list(test), []), list(test.values())) if test else None,
    )


def _as_rows(part: Part) -> Part:
    return part._replace(x=memory.rows(part.x))
