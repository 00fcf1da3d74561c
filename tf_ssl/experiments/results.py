"""One small file for each run: what was asked, what ran, where, and what was measured."""

from pathlib import Path
from typing import Any

import pydantic

from tf_ssl.errors import InputError
from tf_ssl.experiments.definition import run_name
from tf_ssl.files import write_text
from tf_ssl.settings.config import Config


class Result(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(ser_json_inf_nan="constants")

    given: dict[str, Any]
    values: dict[str, float] = {}
    measures: list[str] = []  # those whose values are in
    diverged: str | None = None
    machine: str
    versions: dict[str, str]
    settings: dict[str, Any]  # all of them, as resolved

    def has(self, measures: list[str]) -> bool:
        """A diverged run has all that it ever will."""
        return self.diverged is not None or set(measures) <= set(self.measures)


def read(results: Path, config: Config) -> Result | None:
    path = _path(results, config)
    return _parsed(path) if path.exists() else None


def write(results: Path, config: Config, result: Result) -> None:
    path = _path(results, config)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, result.model_dump_json(indent=1) + "\n")


def epoch_budgets(results: Path) -> list[int]:
    """Every number of epochs that some run was given, longest first."""
    found = {_parsed(path).given.get("epochs") for path in results.glob("measured/[!.]*.json")}
    return sorted(filter(None, found), reverse=True)


def _path(results: Path, config: Config) -> Path:
    return results / "measured" / f"{run_name(config)}.json"


def _parsed(path: Path) -> Result:
    try:
        return Result.model_validate_json(path.read_bytes())
    except pydantic.ValidationError:
        raise InputError(f"{path} is damaged. Restore it, or delete it to measure again.") from None
