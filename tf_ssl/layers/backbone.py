"""A user's own Keras model as the encoder's first rung."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.layers.moments import Moments
from tf_ssl.layers.noisy import NoisyLayer, Shape, rescaled
from tf_ssl.noise import Noise


def _is_seed(variable: keras.Variable) -> bool:
    return variable.name == "seed_generator_state"


@keras.saving.register_keras_serializable("tf_ssl")
class Backbone(NoisyLayer):
    """Runs `network` without side effects, and flattens its output into features.

    A noisy pass runs it in training mode with dropout seeded from the pass's noise, so a probe
    that replays the noise gets the same masks. Only `track` moves its batch statistics.
    """

    def __init__(self, network: keras.Model, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "slope": 1})
        self.network = network

    def build(self, input_shape: Shape) -> None:
        self.network(keras.Input(input_shape[1:]))
        super().build(input_shape)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        features = self.network.compute_output_spec(keras.KerasTensor(input_shape))
        return (input_shape[0], int(np.prod(features.shape[1:])))

    def _apply(self, h: tf.Tensor, noise: Noise | None, training: bool) -> tuple[tf.Tensor, list]:
        state = [
            tf.cast(noise["seed"][index].bits(v.shape) // 2, v.dtype)
            if noise and _is_seed(v)
            else v.value
            for index, v in enumerate(self.network.non_trainable_variables)
        ]
        weights = [tf.convert_to_tensor(v.value) for v in self.network.trainable_variables]
        return self.network.stateless_call(weights, state, h, training=training)

    def project(self, h: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        features, _ = self._apply(h, noise, training=noise is not None)
        return tf.reshape(features, (-1, self.beta.shape[0]))

    def track(self, h: tf.Tensor, moments: Moments) -> None:
        _, state = self._apply(h, None, training=True)
        for variable, value in zip(self.network.non_trainable_variables, state, strict=True):
            if variable.name.startswith("moving_"):
                variable.assign(value)
        # A ReLU that is dead on the training rows may fire on a new one, and must not swamp it.
        floor = 1e-3 * tf.reduce_mean(moments.variance)
        super().track(h, Moments(moments.mean, tf.maximum(moments.variance, floor)))

    def fold(self, h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
        return rescaled(keras.layers.Flatten()(self.network(h)), scale, shift)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"network": keras.layers.serialize(self.network)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Backbone:
        return cls(**config | {"network": keras.layers.deserialize(config["network"])})
