"""A first rung that leaves an L∞ attack little to work with on two-tone pictures."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.layers.noisy import NoisyLayer, Shape, rescaled
from tf_ssl.noise import Noise


@keras.saving.register_keras_serializable("tf_ssl")
class Threshold(NoisyLayer):
    """softsign(contrast · (x − ½)), which pushes each pixel towards black or white.

    Unlike a sigmoid's, its gradient does not round to zero, which would only blind an attack.
    """

    def __init__(self, contrast: float, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "sigma": 0, "slope": 1, "shift": False})
        self.contrast = contrast

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def project(self, h: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return tf.nn.softsign(self.contrast * (h - 0.5))

    def fold(self, h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
        h = keras.layers.Rescaling(self.contrast, -self.contrast / 2)(h)
        return rescaled(keras.layers.Activation("softsign")(h), scale, shift)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"contrast": self.contrast}
