"""Convolutional rungs. Each is normalised per channel and gets noise, pooling included."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.layers.noisy import NoisyLayer, Shape, rescaled, with_weights
from tf_ssl.noise import Noise

FEW_CHANNELS = 4  # as in a picture


@keras.saving.register_keras_serializable("tf_ssl")
class NoisyConv2D(NoisyLayer):
    """A square convolution after `padding` zeros on each side: 0 is valid, size − 1 is full."""

    def __init__(
        self, filters: int, size: int = 3, padding: int = 0, stride: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.size, self.padding, self.stride = filters, size, padding, stride

    def build(self, input_shape: Shape) -> None:
        shape = (self.size, self.size, input_shape[-1], self.filters)
        self.kernel = self.add_weight(shape, "glorot_uniform", name="kernel")
        super().build(input_shape)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        sides = [(n + 2 * self.padding - self.size) // self.stride + 1 for n in input_shape[1:3]]
        return (input_shape[0], *sides, self.filters)

    def project(self, h: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """One convolution in three forms, each where XLA runs it fastest on a CPU."""
        kernel = tf.cast(self.kernel, h.dtype)  # (size, size, channels, filters)
        if self.stride == 1 and h.shape[-1] <= FEW_CHANNELS:
            # Too few to vectorise over, so each row of the window becomes channels as well.
            padded = tf.pad(h, _margins(self.padding))
            width = padded.shape[2] - self.size + 1
            wide = tf.concat([padded[:, :, n : n + width] for n in range(self.size)], axis=-1)
            column = tf.reshape(kernel, (self.size, 1, -1, self.filters))
            return tf.nn.conv2d(wide, column, 1, "VALID")
        if self.stride == 1 and self.padding < self.size <= 2 * self.padding:
            # If the output outgrows the input, XLA's gradient is over ten times slower. So this
            # transposes the convolution that shrinks it back.
            turned = tf.transpose(kernel[::-1, ::-1], (0, 1, 3, 2))
            shape = self.compute_output_shape((tf.shape(h)[0], *h.shape[1:]))
            margins = _margins(self.size - 1 - self.padding)
            return tf.nn.conv2d_transpose(h, turned, shape, 1, margins)
        return tf.nn.conv2d(h, kernel, self.stride, _margins(self.padding))

    def mirror(self, input_shape: Shape, dtype: str) -> keras.layers.Layer:
        if self.stride != 1:
            raise ValueError("A decoder cannot mirror a strided convolution. Pool instead.")
        opposite = keras.layers.ZeroPadding2D(self.size - 1 - self.padding, dtype=dtype)
        convolution = keras.layers.Conv2D(input_shape[-1], self.size, use_bias=False, dtype=dtype)
        return keras.Sequential([opposite, convolution])

    def fold(self, h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
        h = keras.layers.ZeroPadding2D(self.padding)(h) if self.padding else h
        convolution = keras.layers.Conv2D(self.filters, self.size, self.stride)
        return with_weights(convolution, h, self.kernel.numpy() * scale, shift)

    def get_config(self) -> dict[str, Any]:
        names = ("filters", "size", "padding", "stride")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _margins(width: int) -> list[tuple[int, int]]:
    return [(0, 0), (width, width), (width, width), (0, 0)]


class Pool(NoisyLayer):
    """Pooling has no bias and no activation."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "slope": 1, "scale": False, "shift": False})


@keras.saving.register_keras_serializable("tf_ssl")
class NoisyMaxPool(Pool):
    """2 × 2 with stride 2. An odd last row or column is left out."""

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        rows, height, width, channels = input_shape
        return (rows, height // 2, width // 2, channels)

    def project(self, h: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        # Not tf.nn.max_pool: the power iteration needs a gradient that can be transposed exactly.
        _, height, width, channels = self.compute_output_shape(h.shape)
        blocks = tf.reshape(h[:, : 2 * height, : 2 * width], (-1, height, 2, width, 2, channels))
        return tf.maximum(*tf.unstack(tf.maximum(*tf.unstack(blocks, axis=2)), axis=3))

    def mirror(self, input_shape: Shape, dtype: str) -> keras.layers.Layer:
        odd = tuple((0, side % 2) for side in input_shape[1:3])
        repeat = keras.layers.UpSampling2D(dtype=dtype)
        return keras.Sequential([repeat, keras.layers.ZeroPadding2D(odd, dtype=dtype)])

    def fold(self, h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
        return rescaled(keras.layers.MaxPooling2D()(h), scale, shift)


@keras.saving.register_keras_serializable("tf_ssl")
class NoisyGlobalPool(Pool):
    """The mean of each channel."""

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[-1])

    def project(self, h: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return tf.reduce_mean(h, axis=(1, 2))

    def mirror(self, input_shape: Shape, dtype: str) -> keras.layers.Layer:
        repeat = keras.layers.RepeatVector(input_shape[1] * input_shape[2], dtype=dtype)
        return keras.Sequential([repeat, keras.layers.Reshape(input_shape[1:], dtype=dtype)])

    def fold(self, h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
        return rescaled(keras.layers.GlobalAveragePooling2D()(h), scale, shift)
