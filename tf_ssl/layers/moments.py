"""Batch normalisation with no parameters: N(a) in the thesis."""

from typing import NamedTuple

import tensorflow as tf

# Inside the square root, because the decoder starts by normalising a constant batch.
EPSILON = 1e-10


class Moments(NamedTuple):
    mean: tf.Tensor  # (units,)
    variance: tf.Tensor  # (units,), biased


def batch_moments(a: tf.Tensor) -> Moments:
    """Per unit or channel, over every other axis."""
    axes = list(range(len(a.shape) - 1))
    mean = tf.reduce_mean(a, axes)
    # As tf.nn.moments, in fewer operations to trace. The variance's slope in the mean is zero.
    return Moments(mean, tf.reduce_mean(tf.square(a - tf.stop_gradient(mean)), axes))


def normalise(a: tf.Tensor, moments: Moments | None = None) -> tf.Tensor:
    """By the given moments, or by the batch's own."""
    mean, variance = moments or batch_moments(a)
    return (a - mean) * tf.math.rsqrt(variance + EPSILON)
