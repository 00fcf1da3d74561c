"""Where a run computes."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import tensorflow as tf

from tf_ssl.settings.config import Config
from tf_ssl.training import cluster


def strategy(config: Config | Mapping[str, Any] | str) -> tf.distribute.Strategy:
    """The one that the settings name. Call it before loading data, which may start TensorFlow."""
    name = None if isinstance(config, str) else dict(config).get("strategy")
    if name == "multi-worker":
        return cluster.join()
    if name == "mirrored" and len(_local()) > 1:
        return _mirrored()
    return tf.distribute.get_strategy()


def describe(config: Config) -> str:
    gpus = tf.config.get_visible_devices("GPU")
    if gpus:
        device = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "a GPU")
    else:
        device = f"the CPU ({os.cpu_count()} cores)"
    if config.strategy == "multi-worker":
        return f"{device}, as {cluster.place()}"
    if config.strategy == "mirrored" and len(_local()) > 1:
        return f"{len(_local())} devices, mirrored: {device}"
    return device


@cache
def _mirrored() -> tf.distribute.Strategy:
    return tf.distribute.MirroredStrategy(_local())


def _local() -> list[tf.config.LogicalDevice]:
    return tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
