"""An experiment's file, and the runs that it asks for. docs/experiments.md gives the format."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import pydantic
from pydantic import BaseModel, ConfigDict, Field

from tf_ssl import isolation
from tf_ssl.errors import InputError, unknown
from tf_ssl.settings import presets
from tf_ssl.settings.config import Config, read_yaml

FOLDER = presets.FOLDER / "experiments"
Settings = dict[str, Any]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Table(_Strict):
    title: str
    values: dict[str, str] = Field(min_length=1)  # heading -> the name of a measured value
    published: dict[str, dict[str, list[str | None]]] = {}  # source -> variant -> its cells
    decimals: int = Field(2, ge=0, le=8)
    figure: Literal["bars", "trend"] | None = None
    crosses: str | None = None  # a second value, marked on the bars


class Experiment(_Strict):
    name: str
    source: str  # the name or path that `reproduce` takes
    title: str
    about: str = ""
    settings: Settings = {}
    seeds: list[int] = Field(min_length=1)
    variants: dict[str, Settings] = Field(min_length=1)
    columns: dict[str, Settings] = Field({"": {}}, min_length=1)
    measures: list[str] = []  # "module:function", from a Run to values by name
    tables: list[Table] = Field(min_length=1)

    def config(self, variant: str, column: str, seed: int, epochs: int | None = None) -> Config:
        settings = self.settings | self.variants[variant] | self.columns[column]
        return Config(**settings | {"seed": seed} | ({} if epochs is None else {"epochs": epochs}))

    def configs(
        self, epochs: int | None = None, seeds: int | None = None, only: Sequence[str] = ()
    ) -> list[Config]:
        """Each run once, a seed at a time so that the whole table fills early."""
        for name in set(only) - {*self.variants, *self.columns}:
            raise unknown("row or column", name, filter(None, [*self.variants, *self.columns]))
        if seeds is not None and not 1 <= seeds <= len(self.seeds):
            raise InputError(f"Cannot take {seeds} seeds. Choose from 1 to {len(self.seeds)}.")
        variants, columns = (
            [name for name in names if name in only] or list(names)
            for names in (self.variants, self.columns)
        )
        grid = (
            self.config(variant, column, seed, epochs)
            for seed in self.seeds[:seeds]
            for column in columns
            for variant in variants
        )
        return list({run_name(config): config for config in grid}.values())


def run_name(config: Config) -> str:
    """The same for the same settings, whichever experiment asks. It names folder and result."""
    given = config.given()
    digest = hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:8]
    facts = [f"{name}{given[name]}" for name in ("labels", "epochs", "seed") if given.get(name)]
    return "-".join([config.model, *facts, digest])


def available() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def load(source: str) -> Experiment:
    """An experiment of ours by its name, or any by the path of its file."""
    name = re.sub(r"[^\w.-]", "-", Path(source).stem)
    try:
        experiment = Experiment(**{**_fields(source), "name": name, "source": source})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"In {source}, {place}: {first['msg']}. See docs/experiments.md."
        ) from None
    if len(set(experiment.seeds)) < len(experiment.seeds):
        raise InputError(f"{source} repeats a seed. List each once.")
    for table in experiment.tables:
        cells = len(experiment.columns) * len(table.values)
        for variant, row in (item for rows in table.published.values() for item in rows.items()):
            if len(row) != cells:
                raise InputError(f"In {source}, the published {variant} needs {cells} figures.")
    for config in experiment.configs():  # every run's settings are checked before any is trained
        isolation.require_one_machine(config)
    return experiment


def _fields(source: str) -> dict[str, Any]:
    if source not in available() and not Path(source).is_file():
        raise unknown("experiment", source, available())
    fields = read_yaml(available().get(source, source))
    if "extends" not in fields:
        return fields
    parent = str(fields.pop("extends"))
    if parent not in available():
        raise unknown("experiment to extend", parent, available())
    base = _fields(parent)
    if isinstance(fields.get("settings"), dict):
        fields["settings"] = base.get("settings", {}) | fields["settings"]
    return base | fields
