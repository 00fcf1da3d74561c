"""Random draws that are a pure function of (seed, step, replica, name).

TensorFlow's generators do not vectorise under XLA on a CPU, where they cost more than the rest of
a Ladder step. An integer hash of each element's index does, so every step gets fresh noise inside
the compiled program, on any device, with no state to checkpoint.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

_GOLDEN = np.uint32(0x9E3779B9)  # 2³² / φ, which spreads consecutive counters evenly
# A polynomial P, fitted so that x·P(−log(1 − x²)) is within 2e-4 of √2 erfinv(x), and far cheaper.
_QUANTILE = [-1.498e-8, 1.217e-6, -4.032e-5, 6.9728e-4, -6.4461e-3, 0.021799, 0.32406, 1.25413]


def _mix(bits: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    """A keyed permutation of uint32, with the shifts and multipliers of Wellons's lowbias32."""
    for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits += key
        bits = (bits ^ tf.bitwise.right_shift(bits, np.uint32(shift))) * np.uint32(multiplier)
    return bits ^ tf.bitwise.right_shift(bits, np.uint32(16))


# A step draws dozens of times. Tracing each draw's operations afresh would delay the first step.
_traced_once = tf.function(
    input_signature=[tf.TensorSpec((), tf.uint32), tf.TensorSpec([None], tf.int32)], autograph=False
)


@_traced_once
def _bits(key: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    rows, width = tf.reduce_prod(shape[:-1]), tf.reduce_prod(shape[-1:])
    # From two short ranges and the key: TensorFlow would store one long range as a constant.
    starts = tf.cast(tf.range(rows) * width, tf.uint32) * _GOLDEN + key
    return _mix(starts[:, None] + tf.cast(tf.range(width), tf.uint32) * _GOLDEN, key)


@_traced_once
def _uniform(key: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    steps = tf.cast(tf.bitwise.right_shift(_bits(key, shape), np.uint32(9)), tf.int32)
    return (tf.cast(steps, tf.float32) + 0.5) / 2**23


@_traced_once
def _normal(key: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    x = 2 * _uniform(key, shape) - 1
    return x * tf.math.polyval(_QUANTILE, -tf.math.log((1 - x) * (1 + x)))


@dataclass(frozen=True)
class Noise:
    """One stream of draws. It repeats itself; `noise["name"]` is an independent stream."""

    key: tf.Tensor  # uint32 scalar
    path: int = 0
    sigma: float = 0.0  # if not 0, what `corrupt` uses in place of a noisy layer's own

    @classmethod
    def at(cls, seed: Any, step: Any = 0, replica: Any = 0) -> Noise:
        key = tf.constant(_GOLDEN)
        for counter in (seed, step, replica):
            key = _mix(tf.cast(counter, tf.uint32), key)
        return cls(key)

    def __getitem__(self, name: str | int) -> Noise:
        return replace(self, path=zlib.crc32(f"/{name}".encode(), self.path))

    def bits(self, shape: Any) -> tf.Tensor:
        return self._draw(_bits, shape)

    def uniform(self, shape: Any, low: float = 0.0, high: float = 1.0) -> tf.Tensor:
        """Uniform on the open interval (low, high)."""
        return self._draw(_uniform, shape) * (high - low) + low

    def normal(self, shape: Any, sigma: float = 1.0) -> tf.Tensor:
        return self._draw(_normal, shape) * sigma

    def _draw(self, kind: Callable[..., tf.Tensor], shape: Any) -> tf.Tensor:
        shape = tf.convert_to_tensor(shape, tf.int32)
        return tf.reshape(kind(self.key + np.uint32(self.path), shape), shape)


def corrupt(x: tf.Tensor, sigma: float, noise: Noise | None) -> tf.Tensor:
    """x + Normal(0, σ²), or x itself on a clean pass."""
    if noise is None or sigma == 0:
        return x
    return x + noise.normal(tf.shape(x), noise.sigma or sigma)
