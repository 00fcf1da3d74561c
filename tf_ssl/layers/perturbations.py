"""Changes to the input that should leave its class alone."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.layers.noisy import Shape
from tf_ssl.noise import Noise


def shift_and_flip(pictures: tf.Tensor, shift: int, flip: bool, noise: Noise) -> tf.Tensor:
    """Each picture moved by up to `shift` whole pixels, edges reflected, and perhaps mirrored."""
    rows = tf.shape(pictures)[0]
    if flip:
        mirrored = noise["flip"].uniform((rows, 1, 1, 1)) < 0.5
        pictures = tf.where(mirrored, pictures[:, :, ::-1], pictures)
    for axis in (1, 2) if shift else ():
        last = pictures.shape[axis] - 1
        offsets = tf.floor(noise[axis].uniform((rows, 1), -shift, shift + 1))
        sources = tf.abs(tf.range(last + 1) + tf.cast(offsets, tf.int32))  # (rows, side)
        sources = tf.maximum(last - tf.abs(last - sources), 0)
        pictures = tf.gather(pictures, sources, axis=axis, batch_dims=1)
    return pictures


def warp(pictures: tf.Tensor, strength: float, noise: Noise) -> tf.Tensor:
    """Each picture under its own random affine map, with its edges extended.

    At strength 1, each entry of the linear map moves by up to 0.25, and the centre by up to a
    tenth of the side.
    """
    rows, (height, width, channels) = tf.shape(pictures)[0], pictures.shape[1:]
    sides = np.array([height, width], "float32")
    centre = (sides[:, None] - 1) / 2
    grid = np.indices((height, width), "float32").reshape(2, -1) - centre
    reach = np.c_[np.full((2, 2), 0.25), 0.1 * sides].astype("float32")
    maps = noise.uniform((rows, 2, 3), -strength, strength) * reach + np.c_[np.eye(2), centre]
    # As a product, which XLA vectorises and keeps, instead of redoing it for each corner.
    sources = tf.reshape(maps, (-1, 3)) @ np.r_[grid, np.ones_like(grid[:1])]
    sources = tf.clip_by_value(tf.reshape(sources, (rows, 2, -1)), 0, sides[:, None] - 1.001)
    top, left = tf.unstack(tf.cast(sources, tf.int32), axis=1)  # (rows, pixels)
    down, across = tf.unstack((sources - tf.floor(sources))[..., None], axis=1)
    first = (tf.range(rows)[:, None] * height + top) * width + left
    pixels = tf.reshape(pictures, (-1, channels))

    def along(start: tf.Tensor) -> tf.Tensor:
        return (1 - across) * tf.gather(pixels, start) + across * tf.gather(pixels, start + 1)

    warped = (1 - down) * along(first) + down * along(first + width)
    return tf.reshape(warped, (rows, height, width, channels))


def flow(x: tf.Tensor, flows: tf.Tensor, noise: Noise) -> tf.Tensor:
    """Flat rows after unit time under dx/dt = [x, 1] Σ c_k flows_k, with standard normal c.

    Eight rows share each draw, which keeps the products small beside the network's.
    """
    rows, width = tf.shape(x)[0], x.shape[1]
    x = tf.reshape(tf.pad(x, [(0, -rows % 8), (0, 0)]), (-1, 8, width))
    c = noise.normal((tf.shape(x)[0], flows.shape[0]))
    linear, constant = (tf.tensordot(c, part, 1) for part in (flows[:, :-1], flows[:, -1:]))
    terms = [x, x @ linear + constant]
    for power in range(2, 5):  # the matrix exponential's series
        terms.append(terms[-1] @ linear / power)
    return tf.reshape(tf.add_n(terms), (-1, width))[:rows]


@keras.saving.register_keras_serializable("tf_ssl")
class UniversalPerturbation(keras.layers.Layer):
    """One learned step of L∞ size `epsilon`, added to even rows and subtracted from odd ones.

    Added to all alike, it would vanish when the next layer subtracts its batch mean. Its gradient
    is reversed, so the optimiser that lowers the loss moves it to raise the loss, in the same pass.
    """

    def __init__(self, epsilon: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def build(self, input_shape: Shape) -> None:
        self.step = self.add_weight(
            input_shape[1:], "zeros", constraint=_Within(self.epsilon), name="step"
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        step = 2 * tf.stop_gradient(self.step.value) - self.step.value
        signs = tf.cast(1 - 2 * (tf.range(tf.shape(x)[0]) % 2), x.dtype)
        return x + tf.reshape(signs, (-1, *[1] * len(step.shape))) * step

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"epsilon": self.epsilon}


class _Within(keras.constraints.Constraint):
    def __init__(self, bound: float) -> None:
        self.bound = bound

    def __call__(self, weights: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(weights, -self.bound, self.bound)
