"""A stack of noisy layers that records a pass, and can resume it from any layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from tf_ssl.layers.moments import Moments, batch_moments
from tf_ssl.layers.noisy import NoisyLayer, Shape
from tf_ssl.noise import Noise, corrupt


@dataclass(frozen=True)
class Pass:
    """Everything that one pass computed, by layer number; 0 is the input."""

    z: list[tf.Tensor]  # normalised, with any noise, before β
    h: list[tf.Tensor]  # activations
    moments: dict[int, Moments]  # those that normalised each layer above the input
    noise: Noise | None  # None for a clean pass

    @property
    def logits(self) -> tf.Tensor:
        return self.h[-1]


@keras.saving.register_keras_serializable("tf_ssl")
class Encoder(keras.layers.Layer):
    """Calling it gives logits from the running moments. Only `track` changes those.

    Args:
        rungs: Layers 1 to L.
        sigma: Standard deviation of the input's noise.
        precision: The dtype of the products while training. Moments stay in float32.
    """

    def __init__(
        self,
        rungs: Sequence[NoisyLayer],
        sigma: float = 0.3,
        precision: str = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.rungs, self.sigma, self.precision = list(rungs), sigma, precision

    @property
    def top(self) -> int:
        return len(self.rungs)

    def build(self, input_shape: Shape) -> None:
        self.shapes = [tuple(input_shape)]
        for rung in self.rungs:
            if not rung.built:
                rung.build(tuple(self.shapes[-1]))
            self.shapes.append(rung.compute_output_shape(tuple(self.shapes[-1])))

    def run(
        self, x: tf.Tensor, noise: Noise | None = None, moments: dict[int, Moments] | None = None
    ) -> Pass:
        """A pass: clean without `noise`, and on its own batch's moments without `moments`."""
        z = corrupt(x, self.sigma, noise and noise[0])
        return self._climb(Pass([z], [z], {}, noise), moments, self.precision)

    def resume(
        self,
        record: Pass,
        layer: int,
        perturbation: tf.Tensor,
        noise: Noise | None = None,
        probe: bool = False,
        activated: bool = False,
    ) -> Pass:
        """`record` again, with a perturbation added to z at `layer`, or to h if `activated`.

        The layers above replay their noise unless given new. A probe keeps the record's moments,
        so that a row's output depends on its own perturbation alone, and stays in float32.
        """
        noise = noise or record.noise
        if activated and layer:
            z, h = record.z[layer], record.h[layer] + perturbation
        else:
            z = record.z[layer] + perturbation
            h = self.rungs[layer - 1].activate(z, noise and noise[layer]) if layer else z
        kept = {number: pair for number, pair in record.moments.items() if number <= layer}
        start = Pass([*record.z[:layer], z], [*record.h[:layer], h], kept, noise)
        if probe:
            return self._climb(start, record.moments, "float32")
        return self._climb(start, None, self.precision)

    def _climb(self, start: Pass, held: dict[int, Moments] | None, precision: str) -> Pass:
        z, h, moments = list(start.z), list(start.h), dict(start.moments)
        for layer in range(len(z), self.top + 1):
            rung, noise = self.rungs[layer - 1], start.noise and start.noise[layer]
            a = tf.cast(rung.project(tf.cast(h[-1], precision), noise), tf.float32)
            moments[layer] = held[layer] if held else batch_moments(a)
            z.append(rung.latent(a, moments[layer], noise))
            h.append(rung.activate(z[-1], noise))
        return Pass(z, h, moments, start.noise)

    def track(self, clean: Pass) -> None:
        """Move the running moments towards those of a clean pass."""
        for layer, rung in enumerate(self.rungs, start=1):
            rung.track(clean.h[layer - 1], clean.moments[layer])

    def call(self, x: tf.Tensor) -> tf.Tensor:
        for rung in self.rungs:
            x = rung(x, training=False)
        return x

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], *self.shapes[-1][1:])

    def freeze(self, h: keras.KerasTensor) -> keras.KerasTensor:
        """`call`, from stock Keras layers."""
        for rung in self.rungs:
            h = rung.freeze(h)
        return h

    def get_config(self) -> dict[str, Any]:
        rungs = [keras.layers.serialize(rung) for rung in self.rungs]
        own = {"rungs": rungs, "sigma": self.sigma, "precision": self.precision}
        return super().get_config() | own

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Encoder:
        return cls(**{**config, "rungs": [keras.layers.deserialize(r) for r in config["rungs"]]})
