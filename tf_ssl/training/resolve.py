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


def resolve(config: Config, data: Dataset, scaling: "keras.Model") -> Config:
    """Later beats earlier: defaults, the method's, the data's or its preset, `preset`, given."""
    settings, labels = dict(config.method.defaults), len(data.labelled)

    def with_preset(settings: dict[str, Any]) -> dict[str, Any]:
        return presets.apply(config.preset, config, labels, settings) if config.preset else settings

    if config.preset and not with_preset({}):
        raise InputError(
            f"The preset {config.preset} has no settings for {config.model}. Leave it out."
        )
    if automatic := presets.automatic(data.name, config.model):
        settings = presets.apply(automatic, config, labels, settings)
    elif config.method.derive:
        derive = pkgutil.resolve_name(config.method.derive)
        settings |= derive(config.over(with_preset(settings)), data, scaling)
    return Config(**config.over(with_preset(settings)).to_dict())
