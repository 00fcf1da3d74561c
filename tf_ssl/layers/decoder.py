"""The Ladder's way down (Algorithm 3.1)."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_ssl.layers import combinators
from tf_ssl.layers.encoder import Encoder, Pass
from tf_ssl.layers.moments import normalise
from tf_ssl.layers.noisy import NoisyDense, Shape


@keras.saving.register_keras_serializable("tf_ssl")
class Decoder(keras.layers.Layer):
    """Mirrors a built encoder, with untied weights, from its top down to layer `lowest`.

    Calling it on a corrupted pass's `[*z, logits]` gives ẑ for those layers, from the lowest up.
    """

    def __init__(
        self, encoder: Encoder, lowest: int = 0, combinator: str = "vanilla", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.top, self.precision = encoder.top, encoder.precision
        self.lowest, self.combinator = lowest, combinator
        self.mirrored = lambda: encoder  # as an attribute, its weights would count as ours
        self.projections, self.combinators = [], []  # both from the top down
        policy = "mixed_bfloat16" if self.precision == "bfloat16" else "float32"
        for layer in range(self.top, lowest - 1, -1):
            shape = tuple(encoder.shapes[layer])
            if layer < self.top:
                self.projections.append(encoder.rungs[layer].mirror(shape, policy))
                self.projections[-1].build(tuple(encoder.shapes[layer + 1]))
            self.combinators.append(combinators.combinator(combinator))
            self.combinators[-1].build([(None, *self.units(layer))] * 2)
        self.built = True

    def units(self, layer: int) -> Shape:
        """A row's shape, with its units last. Under a dense layer, every input pixel is a unit."""
        encoder = self.mirrored()
        shape = tuple(encoder.shapes[layer][1:])
        is_flat = layer == 0 and isinstance(encoder.rungs[0], NoisyDense)
        return (math.prod(shape),) if is_flat else shape

    def denoise(self, corrupted: Pass) -> dict[int, tf.Tensor]:
        """ẑ by layer number."""
        estimates: dict[int, tf.Tensor] = {}
        for depth, combine in enumerate(self.combinators):
            layer = self.top - depth
            if layer == self.top:
                above = tf.nn.softmax(corrupted.logits)
            else:
                above = tf.cast(self.projections[depth - 1](estimates[layer + 1]), tf.float32)
            z = corrupted.z[layer]
            lateral, above = (tf.reshape(t, (-1, *self.units(layer))) for t in (z, above))
            estimates[layer] = tf.reshape(combine([lateral, normalise(above)]), tf.shape(z))
        return estimates

    def call(self, inputs: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        *z, logits = inputs
        return list(self.denoise(Pass(z, [logits], {}, None)).values())[::-1]

    def get_config(self) -> dict[str, Any]:
        encoder = self.mirrored()
        own = {"encoder": keras.layers.serialize(encoder), "shape": list(encoder.shapes[0])}
        return super().get_config() | own | {"lowest": self.lowest, "combinator": self.combinator}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Decoder:
        config = config | {"encoder": keras.layers.deserialize(config["encoder"])}
        config["encoder"].build(tuple(config.pop("shape")))  # Keras would build it too late
        return cls(**config)
