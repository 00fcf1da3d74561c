"""Where a run computes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import tensorflow as tf

from tf_ssl.settings.config import Config, Settings
from tf_ssl.training import cluster


def strategy(config: Settings) -> tf.distribute.Strategy:
    """The one that the settings name. Call it before loading data, which may start TensorFlow."""
    name = Config.of(config).strategy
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
        # Only Linux says which cores this process may use.
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        device = f"the CPU ({cores} {'core' if cores == 1 else 'cores'})"
    if config.strategy == "multi-worker":
        return f"{device}, as {cluster.place()}"
    if config.strategy == "mirrored" and len(_local()) > 1:
        return f"{len(_local())} devices, mirrored: {device}"
    return device


@contextmanager
def memory_errors() -> Iterator[None]:
    """TensorFlow has its own error for a device that is full."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise MemoryError(error.message) from error


@cache
def _mirrored() -> tf.distribute.Strategy:
    return tf.distribute.MirroredStrategy(_local())


def _local() -> list[tf.config.LogicalDevice]:
    return tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
