"""One rung of the encoder: project, batch-normalise, add noise, activate."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.layers.moments import EPSILON, Moments, batch_moments, normalise
from tf_ssl.noise import Noise, corrupt

Shape = tuple[Any, ...]
MOMENTUM = 0.99


class NoisyLayer(keras.layers.Layer):
    """h = φ(γ (N(project(x)) + noise + β)), with a projection that subclasses supply.

    Args:
        sigma: Standard deviation of the noise.
        slope: Of the leaky ReLU φ, below zero. 1 leaves the layer linear.
        scale: Whether γ is learned.
        shift: Whether β is learned.
        noise_after_activation: Corrupt h instead of z, as the VAT baseline does.
    """

    def __init__(
        self,
        sigma: float = 0.3,
        slope: float = 0.1,
        scale: bool = False,
        shift: bool = True,
        noise_after_activation: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sigma, self.slope, self.scale, self.shift = sigma, slope, scale, shift
        self.noise_after_activation = noise_after_activation
        self.seeds = keras.random.SeedGenerator()  # for `call`; an encoder passes its own noise

    def build(self, input_shape: Shape) -> None:
        units = self.compute_output_shape(input_shape)[-1:]
        self.beta = self.add_weight(units, "zeros", trainable=self.shift, name="beta")
        self.gamma = self.add_weight(units, "ones", trainable=self.scale, name="gamma")
        self.moving_mean = self.add_statistic(units, "zeros", "moving_mean")
        self.moving_variance = self.add_statistic(units, "ones", "moving_variance")
        self.batches_seen = self.add_statistic((), "zeros", "batches_seen")

    def add_statistic(self, shape: Shape, initializer: str, name: str) -> keras.Variable:
        return self.add_weight(shape, initializer, trainable=False, aggregation="mean", name=name)

    def project(self, h: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """The pre-activation, computed in h's dtype."""
        raise NotImplementedError

    def mirror(self, input_shape: Shape, dtype: str) -> keras.layers.Layer:
        """The decoder's projection from this layer's output back to `input_shape`."""
        raise NotImplementedError

    def fold(self, h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
        """project(h)·scale + shift, from stock Keras layers."""
        raise NotImplementedError

    def latent(self, a: tf.Tensor, moments: Moments, noise: Noise | None) -> tf.Tensor:
        """z from the pre-activation: the denoising target, or the decoder's lateral."""
        z = normalise(a, moments)
        return z if self.noise_after_activation else corrupt(z, self.sigma, noise)

    def activate(self, z: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        h = z + self.beta.value if self.shift else z
        h = h * self.gamma.value if self.scale else h
        h = h if self.slope == 1 else tf.nn.leaky_relu(h, self.slope)
        return corrupt(h, self.sigma, noise) if self.noise_after_activation else h

    @property
    def moving_moments(self) -> Moments:
        return Moments(self.moving_mean.value, self.moving_variance.value)

    def track(self, h: tf.Tensor, moments: Moments) -> None:
        """Move the inference statistics towards those of input h. Nothing else changes them."""
        seen = self.batches_seen + 1
        # Debiased, so the first batch counts in full. Above 1, a variance could go negative.
        rate = tf.minimum((1 - MOMENTUM) / (1 - MOMENTUM**seen), 1.0)
        for moving, batch in zip((self.moving_mean, self.moving_variance), moments, strict=True):
            moving.assign((1 - rate) * moving + rate * batch)
        self.batches_seen.assign(seen)

    def call(self, h: tf.Tensor, training: bool = False) -> tf.Tensor:
        noise = Noise.at(*tf.unstack(self.seeds.next())) if training else None
        a = self.project(h, noise)
        moments = batch_moments(a) if training else self.moving_moments
        if training:
            self.track(h, moments)
        return self.activate(self.latent(a, moments, noise), noise)

    def freeze(self, h: keras.KerasTensor) -> keras.KerasTensor:
        """The inference-mode layer, with its normalisation folded into its weights."""
        deviation = np.sqrt(self.moving_variance.numpy() + EPSILON)
        shift = self.beta.numpy() - self.moving_mean.numpy() / deviation
        h = self.fold(h, self.gamma.numpy() / deviation, self.gamma.numpy() * shift)
        return h if self.slope == 1 else keras.layers.LeakyReLU(self.slope)(h)

    def get_config(self) -> dict[str, Any]:
        names = ("sigma", "slope", "scale", "shift", "noise_after_activation")
        return super().get_config() | {name: getattr(self, name) for name in names}


def with_weights(
    layer: keras.layers.Layer, h: keras.KerasTensor, *weights: np.ndarray
) -> keras.KerasTensor:
    """Apply a new stock layer that holds the given weights."""
    output = layer(h)
    layer.set_weights(weights)
    return output


def rescaled(h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
    """h·scale + shift, per unit or channel."""
    return keras.layers.Rescaling(scale.tolist(), shift.tolist())(h)


@keras.saving.register_keras_serializable("tf_ssl")
class NoisyDense(NoisyLayer):
    """The thesis's encoder layer. It flattens its input, and has no bias but β."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape: Shape) -> None:
        inputs = int(np.prod(input_shape[1:]))
        self.kernel = self.add_weight((inputs, self.units), "glorot_uniform", name="kernel")
        super().build(input_shape)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.units)

    def project(self, h: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return tf.reshape(h, (-1, self.kernel.shape[0])) @ tf.cast(self.kernel, h.dtype)

    def mirror(self, input_shape: Shape, dtype: str) -> keras.layers.Layer:
        product = keras.layers.Dense(int(np.prod(input_shape[1:])), use_bias=False, dtype=dtype)
        return keras.Sequential([product, keras.layers.Reshape(input_shape[1:], dtype=dtype)])

    def fold(self, h: keras.KerasTensor, scale: np.ndarray, shift: np.ndarray) -> keras.KerasTensor:
        h = keras.layers.Flatten()(h) if len(h.shape) > 2 else h
        return with_weights(keras.layers.Dense(self.units), h, self.kernel.numpy() * scale, shift)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
