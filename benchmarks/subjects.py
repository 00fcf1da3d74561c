"""The data and the models that are timed, set up as `tf_ssl.train` sets them up."""

import gc
from functools import cache
from typing import Any

import keras
import numpy as np

from benchmarks.options import Options
from tf_ssl import models
from tf_ssl.data import sources
from tf_ssl.data.dataset import UNLABELLED, Dataset
from tf_ssl.settings.config import Config
from tf_ssl.training import resolve
from tf_ssl.training.train import build

LABELS, CLASSES = 100, 10


@cache
def mnist() -> Dataset:
    return sources.read("mnist", None, None)


def random_table(features: int, rows: int = 2000) -> Dataset:
    x = np.random.default_rng(0).standard_normal((rows, features), np.float32)
    positions = np.arange(rows)
    return sources.from_memory(x, np.where(positions < LABELS, positions % CLASSES, UNLABELLED))


def prepared(
    model: str, data: Dataset, options: Options, **settings: Any
) -> tuple[models.Model, Dataset]:
    """A compiled model with its default settings for `data`, and the rows that it may see."""
    keras.backend.clear_session()
    gc.collect()
    config, data = resolve.load(Config(model=model, **settings | options.settings), data)
    data = resolve.visible(config, data)
    return build(config, data), data
