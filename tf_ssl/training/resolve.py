"""From the settings that were given to every setting."""

import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras

from tf_ssl.data import sources, splits
from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.settings import presets
from tf_ssl.settings.config import Config

NAMED_SET_LABELS = 100


def load(config: Config | Mapping[str, Any] | str, data: Any = None) -> tuple[Config, Dataset]:
    """`train`'s first two arguments, as a Config and a Dataset that still has all its labels."""
    if not isinstance(config, Config):
        config = Config(model=config) if isinstance(config, str) else Config(**config)
    if data is None or isinstance(data, str | Path):
        config = config.replace(data=str(data or config.data or "mnist"))
        data = sources.read(str(config.data), config.target, config.test)
    elif isinstance(data, tuple):
        data = sources.from_memory(*data)
    elif not isinstance(data, Dataset):
        data = sources.from_memory(data)
    if config.method.classifies:
        sources.require_classes(data)
        if data.name and config.labels is None:
            config = config.replace(labels=max(NAMED_SET_LABELS, len(data.schema.classes)))
    if len(data.x) < 2:
        raise InputError("Training needs at least two rows.")
    return config, data


def visible(config: Config, data: Dataset) -> Dataset:
    """The rows and labels that a run with these settings trains on."""
    if config.labels is None and not config.validation:
        return data
    return replace(splits.split(data, config.labels, config.validation, config.seed), names=())


def resolve(config: Config, data: Dataset, scaling: keras.Model) -> Config:
    """Later beats earlier: defaults, the method's, the data's or its preset, `preset`, given."""
    settings, labels = dict(config.method.defaults), len(data.labelled)
    if automatic := presets.automatic(data.name, config.model):
        settings = presets.apply(automatic, config, labels, settings)
    elif config.method.derive:
        derive = pkgutil.resolve_name(config.method.derive)
        settings |= derive(config.over(settings), data, scaling)
    if config.preset:
        settings = presets.apply(config.preset, config, labels, settings)
    return Config(**config.over(settings).to_dict())
