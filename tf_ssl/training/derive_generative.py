"""Settings of the slides' models that are read off the data."""

import math
from typing import Any

import keras
import numpy as np

from tf_ssl.data.batches import steps_per_epoch
from tf_ssl.data.dataset import Dataset
from tf_ssl.settings.config import Config
from tf_ssl.training.derive import for_ladder


def for_sdae(config: Config, data: Dataset, scaling: keras.Model) -> dict[str, Any]:
    settings = _shared(config, data, scaling, fewest_steps=4_000, most_steps=24_000)
    # Few labels are soon learned, which leaves more of the run for pretraining.
    settings["pretraining"] = round(0.9 - 0.4 * len(data.labelled) / len(data.x), 2)
    return settings | ({"widths": [128, 128]} if _is_narrow(scaling) else {})


def for_ssgan(config: Config, data: Dataset, scaling: keras.Model) -> dict[str, Any]:
    settings = _shared(config, data, scaling, fewest_steps=2_000, most_steps=12_000)
    if not data.schema.is_picture:
        settings["noise"] = for_ladder(config, data, scaling)["noise"]
    if _is_narrow(scaling):
        settings |= {"widths": [256, 128, 128], "generator_widths": [128, 128]}
    return settings


def for_generators(config: Config, data: Dataset, scaling: keras.Model) -> dict[str, Any]:
    settings = _shared(config, data, scaling, fewest_steps=3_000, most_steps=12_000)
    if "pretraining" in config.names() and config.gan is None:
        settings["epochs"] = math.ceil(settings["epochs"] / (1 - min(config.pretraining, 0.9)))
    if config.filters:
        settings["widths"] = config.widths[-1:]
    # A conditional model reads the labelled stream, but an epoch counts the other's batches.
    settings["labelled_batch"] = config.unlabelled_batch
    settings["use_unlabelled"] = config.conditional and len(data.labelled) < len(data.x)
    return settings


def _shared(
    config: Config, data: Dataset, scaling: keras.Model, fewest_steps: int, most_steps: int
) -> dict[str, Any]:
    """A hundred passes, within those limits."""
    steps = steps_per_epoch(len(data.x), config)
    sample = scaling(data.sample(200 if data.schema.is_picture else 5000).astype("float32")).numpy()
    return {
        "epochs": math.ceil(np.clip(100 * steps, fewest_steps, most_steps) / steps),
        "bounded": bool(sample.min() > -1e-6 and sample.max() < 1 + 1e-6),
    }


def _is_narrow(scaling: keras.Model) -> bool:
    return math.prod(scaling.output_shape[1:]) < 256
