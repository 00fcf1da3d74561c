"""Random draws that are a pure function of (seed, step, replica, name).

TensorFlow's generators do not vectorise under XLA on a CPU, where they cost more than the rest of
a Ladder step. An integer hash of each element's index does, so every step gets fresh noise inside
the compiled program, on any device, with no state to checkpoint.
"""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

_GOLDEN = np.uint32(0x9E3779B9)  # 2³² / φ, which spreads consecutive counters evenly


def _mix(bits: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    """A keyed permutation of uint32, with the shifts and multipliers of Wellons's lowbias32."""
    for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits += key
        bits = (bits ^ tf.bitwise.right_shift(bits, np.uint32(shift))) * np.uint32(multiplier)
    return bits ^ tf.bitwise.right_shift(bits, np.uint32(16))


@dataclass(frozen=True)
class Noise:
    """One stream of draws. It repeats itself; `noise["name"]` is an independent stream."""

    key: tf.Tensor  # uint32 scalar
    path: int = 0

    @classmethod
    def at(cls, seed: Any, step: Any = 0, replica: Any = 0) -> "Noise":
        key = tf.constant(_GOLDEN)
        for counter in (seed, step, replica):
            key = _mix(tf.cast(counter, tf.uint32), key)
        return cls(key)

    def __getitem__(self, name: str | int) -> "Noise":
        return replace(self, path=zlib.crc32(f"/{name}".encode(), self.path))

    def bits(self, shape: Any) -> tf.Tensor:
        key = self.key + np.uint32(self.path)
        shape = tf.convert_to_tensor(shape, tf.int32)
        rows, width = tf.reduce_prod(shape[:-1]), tf.reduce_prod(shape[-1:])
        # From two short ranges and the key: TensorFlow would store one long range as a constant.
        starts = tf.cast(tf.range(rows) * width, tf.uint32) * _GOLDEN + key
        counter = starts[:, None] + tf.cast(tf.range(width), tf.uint32) * _GOLDEN
        return tf.reshape(_mix(counter, key), shape)

    def uniform(self, shape: Any, low: float = 0.0, high: float = 1.0) -> tf.Tensor:
        """Uniform on the open interval (low, high)."""
        steps = tf.cast(tf.bitwise.right_shift(self.bits(shape), np.uint32(9)), tf.int32)
        return (tf.cast(steps, tf.float32) + 0.5) * ((high - low) / 2**23) + low

    def normal(self, shape: Any, sigma: float = 1.0) -> tf.Tensor:
        return tf.math.erfinv(self.uniform(shape, -1.0, 1.0)) * (sigma * 2**0.5)


def corrupt(x: tf.Tensor, sigma: float, noise: Noise | None) -> tf.Tensor:
    """x + Normal(0, σ²), or x itself on a clean pass."""
    return x if noise is None or sigma == 0 else x + noise.normal(tf.shape(x), sigma)
