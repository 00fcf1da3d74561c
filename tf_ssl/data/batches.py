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


def batches(
    x: np.ndarray,
    y: np.ndarray,
    config: Config,
    first_step: int = 0,
    replicas: int = 1,
    here: slice = slice(None),
) -> tf.data.Dataset:
    """Endless batches. With no labels at all, their labelled part has no rows.

    With several `replicas`, each step's batch is rounded up to split evenly between them, and the
    stream holds the shares of those that are `here`, in turn.
    """
    with tf.device("CPU"):
        inputs = tf.Variable(x, trainable=False)  # a constant would be copied into the graph
        labels = tf.constant(y, tf.int32)
    pools = np.flatnonzero(y != UNLABELLED), np.arange(len(x))
    sizes = config.labelled_batch, config.unlabelled_batch
    streams = [
        _positions(rows, size, 2 * config.seed + stream, first_step, replicas, here)
        for stream, (rows, size) in enumerate(zip(pools, sizes, strict=True))
    ]

    def gather(s: tf.Tensor, u: tf.Tensor) -> Batch:
        return Batch(tf.gather(inputs, s), tf.gather(labels, s), tf.gather(inputs, u), u)

    return tf.data.Dataset.zip(*streams).map(gather).prefetch(2)


def _positions(
    rows: np.ndarray, size: int, seed: int, first_step: int, replicas: int, here: slice
) -> tf.data.Dataset:
    if len(rows) == 0:
        return tf.data.Dataset.from_tensors(tf.zeros(0, tf.int32)).repeat()
    share = math.ceil(min(size, len(rows)) / replicas)
    steps = math.ceil(len(rows) / (share * replicas))
    # Several passes at a time when they are short, since starting one is what costs.
    passes = max(1, 256 // steps)
    positions = tf.constant(rows, tf.int32)

    def shuffled(block: tf.Tensor) -> tf.data.Dataset:
        key = tf.stack([np.int64(seed), block])
        order = tf.argsort(tf.random.stateless_uniform((passes, len(rows)), key, dtype=tf.float64))
        order = tf.gather(order, tf.range(steps * replicas * share) % len(rows), axis=1)
        shares = tf.reshape(tf.gather(positions, order), (passes * steps, replicas, share))
        return tf.data.Dataset.from_tensor_slices(tf.reshape(shares[:, here], (-1, share)))

    first_block, skipped = divmod(first_step, passes * steps)
    local = len(range(replicas)[here])
    return tf.data.Dataset.counter(first_block).flat_map(shuffled).skip(skipped * local)
