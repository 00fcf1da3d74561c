"""The stream of training batches: a pure function of the seed and the step.

An epoch is one pass over all rows, while the labelled rows cycle at their own pace. A pass's last
batch is filled from its start, so every batch has one shape and no row is dropped.
"""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.settings.config import Config


class Batch(NamedTuple):
    labelled: tf.Tensor  # S, as read
    labels: tf.Tensor
    unlabelled: tf.Tensor  # U, drawn from all rows
    rows: tf.Tensor  # U's positions in the data


def steps_per_epoch(rows: int, config: Config) -> int:
    return math.ceil(rows / config.unlabelled_batch)


def batches(x: np.ndarray, y: np.ndarray, config: Config, first_step: int = 0) -> tf.data.Dataset:
    """Endless batches. With no labels at all, their labelled part has no rows."""
    with tf.device("CPU"):
        inputs = tf.Variable(x, trainable=False)  # a constant would be copied into the graph
        labels = tf.constant(y, tf.int32)
    streams = [
        _positions(np.flatnonzero(y != UNLABELLED), config.labelled_batch, 0, config, first_step),
        _positions(np.arange(len(x)), config.unlabelled_batch, 1, config, first_step),
    ]

    def gather(s: tf.Tensor, u: tf.Tensor) -> Batch:
        return Batch(tf.gather(inputs, s), tf.gather(labels, s), tf.gather(inputs, u), u)

    return tf.data.Dataset.zip(*streams).map(gather).prefetch(2)


def _positions(
    rows: np.ndarray, size: int, stream: int, config: Config, first_step: int
) -> tf.data.Dataset:
    if len(rows) == 0:
        return tf.data.Dataset.from_tensors(tf.zeros(0, tf.int32)).repeat()
    size = min(size, len(rows))
    steps = math.ceil(len(rows) / size)
    # Several passes at a time when they are short, since starting one is what costs.
    passes = max(1, 256 // steps)
    positions = tf.constant(rows, tf.int32)

    def shuffled(block: tf.Tensor) -> tf.data.Dataset:
        seed = tf.stack([np.int64(2 * config.seed + stream), block])
        order = tf.argsort(tf.random.stateless_uniform((passes, len(rows)), seed, dtype=tf.float64))
        order = tf.concat([order, order[:, : steps * size - len(rows)]], axis=1)
        return tf.data.Dataset.from_tensor_slices(
            tf.reshape(tf.gather(positions, order), (passes * steps, size))
        )

    first_block, skipped = divmod(first_step, passes * steps)
    return tf.data.Dataset.counter(first_block).flat_map(shuffled).skip(skipped)
