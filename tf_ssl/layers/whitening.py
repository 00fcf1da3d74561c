"""Global contrast normalisation and ZCA, as Rasmus et al. (2015) prepare CIFAR-10."""

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.errors import InputError
from tf_ssl.layers.noisy import Shape, with_weights

CONTRAST = 55  # each picture's L2 norm, once its mean is removed
REGULARISER = 0.1  # added to each variance, so that the faintest directions are not blown up
MAX_VALUES = 8192  # in one picture; the matrix is their square


@keras.saving.register_keras_serializable("tf_ssl")
class Zca(keras.layers.Layer):
    """Changes only the contrast until `adapt` has seen the pictures."""

    def build(self, input_shape: Shape) -> None:
        values = int(np.prod(input_shape[1:]))
        if values > MAX_VALUES:
            raise InputError(f"zca takes up to {MAX_VALUES:,} values a picture, not {values:,}.")
        self.contrast = keras.layers.LayerNormalization(center=False, scale=False, epsilon=1e-8)
        self.contrast.build((None, values))
        self.kernel = self.add_weight((values, values), "identity", trainable=False, name="kernel")
        self.bias = self.add_weight((values,), "zeros", trainable=False, name="bias")

    def adapt(self, pictures: tf.Tensor) -> None:
        flat = self.contrast(tf.reshape(pictures, (len(pictures), -1))).numpy()
        gain = CONTRAST / np.sqrt(flat.shape[1])
        variances, axes = np.linalg.eigh(np.cov(gain * flat, rowvar=False, dtype="float32"))
        kernel = gain * (axes / np.sqrt(variances + REGULARISER)) @ axes.T
        self.kernel.assign(kernel)
        self.bias.assign(-flat.mean(axis=0) @ kernel)

    def call(self, pictures: tf.Tensor) -> tf.Tensor:
        flat = self.contrast(tf.reshape(pictures, (-1, self.bias.shape[0])))
        return tf.reshape(flat @ self.kernel.value + self.bias.value, (-1, *pictures.shape[1:]))

    def freeze(self, pictures: keras.KerasTensor) -> keras.KerasTensor:
        """`call`, from stock Keras layers."""
        flat = self.contrast(keras.layers.Flatten()(pictures))
        product = keras.layers.Dense(self.bias.shape[0])
        flat = with_weights(product, flat, self.kernel.numpy(), self.bias.numpy())
        return keras.layers.Reshape(pictures.shape[1:])(flat)
