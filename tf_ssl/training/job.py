"""What a run starts from. Preparing it from a file needs no TensorFlow, so faults show at once."""

import time
from typing import Any, NamedTuple

from tf_ssl.data import sources
from tf_ssl.data.dataset import Dataset
from tf_ssl.settings.config import Config, Settings
from tf_ssl.training import resolve


class Job(NamedTuple):
    given: Config  # the settings that were asked for
    whole: Dataset  # as read
    data: Dataset  # what training may see of it
    started: float  # by time.monotonic, for `minutes`


def prepare(config: Settings, data: Any = None) -> Job:
    """From `train`'s first two arguments."""
    config, started = Config.of(config), time.monotonic()
    if config.strategy == "multi-worker":
        from tf_ssl.training import cluster

        cluster.join()  # workers must meet before loading, which may start TensorFlow
    given, whole = resolve.load(config, data)
    return Job(given, whole, resolve.visible(given, whole), started)


def needs_tensorflow(config: Config) -> bool:
    """Whether `prepare` may import it."""
    return config.strategy == "multi-worker" or sources.is_name(config.data or resolve.DEFAULT_DATA)
