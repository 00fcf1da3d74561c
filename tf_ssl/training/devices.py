"""Where a run computes."""

import os

import tensorflow as tf

from tf_ssl.settings.config import Config


def describe(config: Config) -> str:
    gpus = tf.config.list_physical_devices("GPU")
    if gpus:
        return tf.config.experimental.get_device_details(gpus[0]).get("device_name", "a GPU")
    return f"the CPU ({os.cpu_count()} cores)"
