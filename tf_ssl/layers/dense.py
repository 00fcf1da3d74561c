"""The dense layers of the denoising autoencoder and of the semi-supervised GAN."""

from typing import Any

import keras
import tensorflow as tf

from tf_ssl.layers.noisy import Shape, with_weights


class _Dense(keras.layers.Layer):
    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def product(self, h: tf.Tensor, precision: str, transposed: bool = False) -> tf.Tensor:
        h, kernel = tf.cast(h, precision), tf.cast(self.kernel, precision)
        return tf.cast(tf.matmul(h, kernel, transpose_b=transposed), tf.float32)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}


@keras.saving.register_keras_serializable("tf_ssl")
class TiedAutoencoder(_Dense):
    """c = sigmoid(h W + b), with a decoder that shares W (Vincent et al. 2010)."""

    def build(self, input_shape: Shape) -> None:
        start = "glorot_uniform"  # the usual four times this for a sigmoid buries the filters
        self.kernel = self.add_weight((input_shape[-1], self.units), start, name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")
        self.decoder_bias = self.add_weight((input_shape[-1],), "zeros", name="decoder_bias")

    def call(self, h: tf.Tensor, precision: str = "float32") -> tf.Tensor:
        return tf.sigmoid(self.product(h, precision) + self.bias)

    def decode(self, code: tf.Tensor, precision: str = "float32") -> tf.Tensor:
        """c Wᵀ + b′, before any sigmoid."""
        return self.product(code, precision, transposed=True) + self.decoder_bias

    def freeze(self, h: keras.KerasTensor, name: str) -> keras.KerasTensor:
        stock = keras.layers.Dense(self.units, "sigmoid", name=name)
        return with_weights(stock, h, self.kernel.numpy(), self.bias.numpy())


@keras.saving.register_keras_serializable("tf_ssl")
class NormalisedDense(_Dense):
    """h V·g/‖V‖ + b, where each unit's weights have the length g, which is learned if `scale`."""

    def __init__(self, units: int, scale: bool = False, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.scale = scale

    def build(self, input_shape: Shape) -> None:
        # V's size leaves the function alone, but sets how fast Adam's steps turn it.
        start = keras.initializers.RandomNormal(stddev=0.1)
        self.kernel = self.add_weight((input_shape[-1], self.units), start, name="kernel")
        self.length = self.add_weight((self.units,), "ones", trainable=self.scale, name="length")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def gain(self) -> tf.Tensor:
        return self.length * tf.math.rsqrt(tf.reduce_sum(tf.square(self.kernel), 0) + 1e-12)

    def call(self, h: tf.Tensor, precision: str = "float32") -> tf.Tensor:
        return self.product(h, precision) * self.gain() + self.bias

    def standardise(self, h: tf.Tensor) -> None:
        """Set g and b so that each unit has mean 0 and variance 1 on these rows."""
        mean, variance = tf.nn.moments(self(h), axes=[0])
        stretch = tf.math.rsqrt(variance + 1e-6)
        self.length.assign(self.length * stretch)
        self.bias.assign((self.bias - mean) * stretch)

    def freeze(self, h: keras.KerasTensor, activation: str | None = None) -> keras.KerasTensor:
        kernel = (self.kernel * self.gain()).numpy()
        stock = keras.layers.Dense(self.units, activation)
        return with_weights(stock, h, kernel, self.bias.numpy())

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"scale": self.scale}
