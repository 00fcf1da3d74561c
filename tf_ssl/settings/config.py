"""One validated record of every setting."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pydantic
import yaml

from tf_ssl.errors import InputError, refusing, unknown
from tf_ssl.settings import auto, generative, groups, methods

GROUPS: dict[str, type[groups.Group]] = {
    "training": groups.Training,
    "network": groups.Network,
    "ladder": groups.Ladder,
    "auto": auto.Auto,
    **generative.GROUPS,
}
RECORD = "run"  # the key under which a run's config.yaml keeps what is not a setting
MAX_YAML_BYTES = 1_000_000


class Config(groups.Ladder, groups.Network, groups.Training, generative.Generative, auto.Auto):
    """Settings, such as `Config(model="vat", epochs=10)`. docs/settings.md lists them.

    Those that are given always hold. `train` fills in the rest from the data or a preset.
    """

    def __init__(self, /, **settings: Any) -> None:
        for name in settings:
            if name not in Config.model_fields:
                raise unknown("setting", name, Config.model_fields)
        try:
            super().__init__(**settings)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            rule = first["msg"].replace("Input should", "it must")
            name = str(first["loc"][0])
            value = reprlib.repr(settings[name])
            raise InputError(f"Cannot set {name} to {value}: {rule}.") from None
        for name in self.model_fields_set - set(self.names()):
            raise InputError(f"The model {self.model!r} has no use for {name}. Leave it out.")

    @classmethod
    def of(cls, settings: Settings) -> Config:
        if isinstance(settings, Config):
            return settings
        if isinstance(settings, str):
            return cls(model=settings)
        if not isinstance(settings, Mapping):
            raise InputError(
                f"Cannot take settings from a {type(settings).__name__}. Give a model's name, a "
                'dictionary or a Config first, as in train("auto", (x, y)).'
            )
        return cls(**settings)

    @property
    def method(self) -> methods.Method:
        return methods.find(self.model)

    def names(self) -> list[str]:
        """The settings that this model reads."""
        read = ("training", *self.method.groups)
        return [name for group in read for name in GROUPS[group].model_fields]

    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    def to_dict(self) -> dict[str, Any]:
        values = self.model_dump(mode="json")
        return {name: values[name] for name in self.names()}

    def replace(self, /, **settings: Any) -> Config:
        return Config(**self.given() | settings)

    def over(self, fallbacks: dict[str, Any]) -> Config:
        """With `fallbacks` for the settings that were not given and that this model reads."""
        return Config(**{k: v for k, v in fallbacks.items() if k in self.names()} | self.given())


Settings = Config | Mapping[str, Any] | str  # the last is a model's name


def read_yaml(path: str | Path) -> dict[str, Any]:
    """A YAML file of settings, such as a run's config.yaml."""
    with refusing(f"Cannot read settings from {path}", "Give a YAML file of settings"):
        if Path(path).stat().st_size > MAX_YAML_BYTES:
            raise ValueError(f"it is larger than {MAX_YAML_BYTES:,} bytes")
        settings = yaml.safe_load(Path(path).read_bytes())
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings. Write one `key: value` on each line.")
    return {str(name): value for name, value in settings.items()}
