"""From the settings that were given to every setting."""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf_ssl.data import sources, splits
from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.settings import presets
from tf_ssl.settings.config import Config, Settings

if TYPE_CHECKING:
    import keras

DEFAULT_DATA = "mnist"
NAMED_SET_LABELS = 100


def load(config: Settings, data: Any = None) -> tuple[Config, Dataset]:
    """`train`'s first two arguments, as a Config and a Dataset that still has all its labels."""
    config = Config.of(config)
    if data is None or isinstance(data, str | Path):
        config = config.replace(data=data or config.data or DEFAULT_DATA)
        data = sources.read(str(config.data), config.target, config.test)
    elif not isinstance(data, Dataset):
        if isinstance(data, tuple) and len(data) != 2:
            raise InputError(f"The data is a tuple of {len(data)}. Give (x, y), or x alone.")
        x, y = data if isinstance(data, tuple) else (data, None)
        data = sources.from_memory(x, y, config.target, config.test)
    if config.method.classifies:
        sources.require_classes(data)
        if data.name and config.labels is None:
            config = config.replace(labels=max(NAMED_SET_LABELS, len(data.schema.classes)))
    if len(data.x) < 2:
        raise InputError("Training needs at least two rows. Give more data.")
    return config, data


def visible(config: Config, data: Dataset) -> Dataset:
    """The rows and labels that a run with these settings trains on."""
    return splits.split(data, config.labels, config.validation, config.seed)


def resolve(config: Config, data: Dataset, scaling: keras.Model) -> Config:
    """Later beats earlier: defaults, the method's, the data's or its preset, `preset`, given."""
    beneath, named = presets.layers(config, data.name, len(data.labelled))
    settings = dict(config.method.defaults) | beneath
    if config.preset:
        if not named:
            raise InputError(
                f"The preset {config.preset} has no settings for {config.model}. Leave it out."
            )
        config = config.over(named)
    if config.method.derive and not presets.automatic(data.name, config.model):
        derived = pkgutil.resolve_name(config.method.derive)(config.over(settings), data, scaling)
        if "reasons" in derived:
            derived["reasons"] += _overruled(derived, config.given())
        settings |= derived
    return Config(**config.over(settings).to_dict())


def _overruled(chosen: dict[str, Any], given: dict[str, Any]) -> list[str]:
    """A last reason, if the others describe choices that the user or a preset has replaced."""
    replaced = [
        f"{name}={value}"
        for name, value in given.items()
        if name != "epochs" and chosen.get(name, value) != value
    ]
    return [f"The settings that were given win: {', '.join(replaced)}."] if replaced else []
