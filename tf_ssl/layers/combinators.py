"""g(z̃, u): one layer's denoised estimate, from its corrupted self and the layer above.

Each takes `[lateral, vertical]` and has its own parameters for every unit or channel.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ssl.layers.noisy import Shape


@keras.saving.register_keras_serializable("tf_ssl")
class VanillaCombinator(keras.layers.Layer):
    """Eq. 3.4: the best denoiser if z is Gaussian given u. It starts at ẑ = 0."""

    def build(self, input_shape: Sequence[Shape]) -> None:
        start = np.zeros((10, input_shape[0][-1]), "float32")
        start[[1, 6]] = 1  # a2 and a7
        self.a = self.add_weight(start.shape, lambda *_, **__: start, name="a")

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        lateral, u = inputs
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10 = tf.unstack(self.a.value)
        mean = a1 * tf.sigmoid(a2 * u + a3) + a4 * u + a5
        trust = a6 * tf.sigmoid(a7 * u + a8) + a9 * u + a10
        return (lateral - mean) * trust + mean


@keras.saving.register_keras_serializable("tf_ssl")
class MlpCombinator(keras.layers.Layer):
    """Pezeshki et al. (2016): a tiny leaky-ReLU network per unit, with a linear output.

    Args:
        hidden: Its hidden widths.
        augmented: Add z̃·u as a third input (AMLP).
    """

    def __init__(self, hidden: Sequence[int] = (4,), augmented: bool = False, **kwargs: Any):
        super().__init__(**kwargs)
        self.hidden, self.augmented = tuple(hidden), augmented

    def build(self, input_shape: Sequence[Shape]) -> None:
        units, sizes = input_shape[0][-1], (2 + self.augmented, *self.hidden, 1)
        self.kernels: list[keras.Variable] = []
        self.biases: list[keras.Variable] = []
        for inputs, outputs in pairwise(sizes):
            # The output starts at zero, as the vanilla combinator's does.
            deviation = 0 if len(self.kernels) == len(self.hidden) else 0.5 / inputs**0.5
            start = keras.initializers.RandomNormal(stddev=deviation)
            self.kernels.append(self.add_weight((outputs, inputs, units), start))
            self.biases.append(self.add_weight((outputs, units), "zeros"))

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        lateral, u = inputs
        signals = [lateral, u, lateral * u] if self.augmented else [lateral, u]
        # Spelled out, so that the whole network fuses into one pass over the elements.
        for depth, (kernel, bias) in enumerate(zip(self.kernels, self.biases, strict=True)):
            signals = [tf.nn.leaky_relu(s, 0.1) for s in signals] if depth else signals
            signals = [
                b + tf.add_n([w * s for w, s in zip(tf.unstack(row), signals, strict=True)])
                for row, b in zip(tf.unstack(kernel.value), tf.unstack(bias.value), strict=True)
            ]
        return signals[0]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"hidden": self.hidden, "augmented": self.augmented}


def combinator(kind: str) -> keras.layers.Layer:
    return VanillaCombinator() if kind == "vanilla" else MlpCombinator(augmented=kind == "amlp")
