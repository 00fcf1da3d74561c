"""Who may write to a run folder, and what it says of the run that it holds."""

import hashlib
import json
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

import tf_ssl
from tf_ssl.data.dataset import Dataset
from tf_ssl.data.schema import Schema
from tf_ssl.errors import InputError, refusing
from tf_ssl.files import write_text
from tf_ssl.settings.config import RECORD, Config, read_yaml

FORMAT = 1
CONFIG, METRICS, CHECKPOINT = "config.yaml", "metrics.json", "checkpoint.npz"
SCHEMA, HISTORY = "schema.json", "history.csv"
# The data is known by its fingerprint, so it may move.
_PATHS = ("data", "test")
# Left out, these take Config's default. Any other might get its value from a preset or the data.
_NEVER_CHOSEN = ("model", "seed", "validation", "preset", "compiled", "precision", "strategy")


def default(config: Config, data: Dataset) -> Path:
    """A folder that the same command finds again, and no other does."""
    digest = hashlib.sha256(f"{sorted(config.given().items())}{data.fingerprint()}".encode())
    source = Path(config.data or "data").resolve().stem
    return Path("runs", f"{config.model}-{source}-{digest.hexdigest()[:6]}")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, so a kill leaves nothing to clean up."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is using {folder}. Wait, or choose another.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder} ({error.strerror}). Choose another.") from None
    with lock:
        yield


def require_empty(folder: Path) -> None:
    """Refuses to write among someone's files. Hidden ones, such as a lock, do not count."""
    if any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Choose a new or empty folder.")


def is_finished(folder: Path) -> bool:
    return (folder / METRICS).exists()


def read_config(folder: Path) -> tuple[Config, dict[str, Any]]:
    """The run's settings, and its record of the format, the data and the versions."""
    settings = read_yaml(folder / CONFIG) if (folder / CONFIG).is_file() else {}
    record = settings.pop(RECORD, None)
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise InputError(f"{folder} is not a run folder. Give one that `fit` has written.")
    return Config(**migrated(settings, record, folder / CONFIG)), record


def read_schema(folder: Path) -> Schema:
    """Of a finished run."""
    if not is_finished(folder):
        raise InputError(f"The run in {folder} is unfinished. Run its command again to resume.")
    with reading(folder):
        return Schema.from_dict(json.loads((folder / SCHEMA).read_bytes()))


def reading(folder: Path) -> AbstractContextManager[None]:
    again = f"`fit --config {folder / CONFIG} --out NEW_FOLDER`"
    return refusing(
        f"The run in {folder} is damaged", f"Restore it, or train it again with {again}"
    )


def migrated(settings: dict[str, Any], record: Any, path: str | Path) -> dict[str, Any]:
    """A file's settings in today's terms. Refuses a later version's, which may mean otherwise."""
    found = record.get("format") if isinstance(record, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this tf_ssl reads up to {FORMAT}. Upgrade tf_ssl."
        )
    if found and settings.get("model") == "auto":
        return {"flow": 0.0} | settings  # a stored run that names none had none
    return settings


def write_config(folder: Path, config: Config, given: Config, data: Dataset) -> None:
    versions = {"tf_ssl": tf_ssl.__version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("tensorflow", "keras", "numpy")}
    record = {
        "format": FORMAT,
        "given": sorted(given.given()),
        "fingerprint": data.fingerprint(),
        "versions": versions,
    }
    settings = config.to_dict() | {RECORD: record}
    write_text(folder / CONFIG, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))


def started_with(folder: Path, given: Config, data: Dataset) -> Config | None:
    """The settings of the run that is already here, if this call asks for that same run."""
    if not (folder / CONFIG).exists():
        require_empty(folder)
        return None
    stored, record = read_config(folder)
    had, asked = stored.to_dict(), given.given()
    wanted = {name: getattr(given, name) for name in _NEVER_CHOSEN} | asked
    if "epochs" not in asked:  # then the clock made its own plans
        wanted["plans"] = had.get("plans")
    compared = dict.fromkeys(("model", *asked, *record.get("given", ())))
    changes = [
        f"{name} {had.get(name)!r}, " + (f"not {asked[name]!r}" if name in asked else "unset now")
        for name in compared
        if name not in _PATHS and had.get(name) != wanted.get(name)
    ]
    if not changes and record.get("fingerprint") != data.fingerprint():
        changes = ["other data"]
    if changes:
        state = "a finished" if is_finished(folder) else "an unfinished"
        raise InputError(
            f"{folder} holds {state} run with {'; '.join(changes[:5])}. "
            "Choose another folder, or ask for the same run again."
        )
    return stored
