"""The stacked denoising autoencoder (Vincent et al. 2010)."""

import math

import keras
import tensorflow as tf

from tf_ssl import costs
from tf_ssl.data.batches import Batch
from tf_ssl.layers.dense import TiedAutoencoder
from tf_ssl.layers.noisy import with_weights
from tf_ssl.models.classifier import Classifier
from tf_ssl.models.generative_costs import surprise
from tf_ssl.models.parts import InParts
from tf_ssl.noise import Noise


@keras.saving.register_keras_serializable("tf_ssl")
class StackedAutoencoder(InParts, Classifier):
    """Each layer in turn learns to denoise the one below; then all are tuned on the labels."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        layer = self.phase()
        with tf.GradientTape() as tape:
            if layer < len(self.stack):
                part = f"denoising_{layer + 1}"
                loss = self.denoising_cost(self.scaled(batch.unlabelled), layer, self.step_noise())
            else:
                part = "classification"
                code = self.code(self.scaled(batch.labelled), layer, self.config.precision)
                loss = costs.cross_entropy(batch.labels, self.top(code))
        self.update(tape, loss, part)
        return self.end_step({part: loss})

    def denoising_cost(self, scaled: tf.Tensor, layer: int, noise: Noise) -> tf.Tensor:
        """Reconstruct the clean code below `layer` from a copy with a share ν of it zeroed."""
        config, autoencoder = self.config, self.stack[layer]
        h = self.code(scaled, layer, config.precision)
        masked = tf.where(noise["mask"].uniform(tf.shape(h)) < config.corruption, 0.0, h)
        code = autoencoder(masked, precision=config.precision)
        output = autoencoder.decode(code, config.precision)
        return tf.reduce_mean(surprise(h, output, config.likelihood, config.bounded or layer > 0))

    def code(self, scaled: tf.Tensor, depth: int, precision: str = "float32") -> tf.Tensor:
        """The clean output of the first `depth` layers."""
        h = tf.reshape(scaled, (-1, self.stack[0].kernel.shape[0]))
        for autoencoder in self.stack[:depth]:
            h = autoencoder(h, precision=precision)
        return h

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        widths = self.config.widths
        self.stack = [TiedAutoencoder(width) for width in widths]
        # From zero, so that a random top sends no noise down into the pretrained layers.
        self.top = keras.layers.Dense(self.classes, kernel_initializer="zeros")
        for layer, inputs in zip([*self.stack, self.top], (math.prod(shape), *widths), strict=True):
            layer.build((None, inputs))
        share = self.config.pretraining / len(widths)
        self.phase_starts = [share * (number + 1) for number in range(len(widths))]
        return list(self.parts())

    def parts(self) -> dict[str, list[keras.Variable]]:
        parts = {f"denoising_{n}": layer.weights for n, layer in enumerate(self.stack, start=1)}
        encoders = [weight for layer in self.stack for weight in (layer.kernel, layer.bias)]
        return parts | {"classification": [*encoders, *self.top.weights]}

    def is_pretraining(self) -> bool:
        """Up to and including the end of the last layer's phase."""
        return not self.classification_optimizer.iterations.numpy()

    def logits(self, scaled: tf.Tensor) -> tf.Tensor:
        return self.top(self.code(scaled, len(self.stack)))

    def freeze(self, scaled: keras.KerasTensor) -> keras.KerasTensor:
        code = self._frozen_code(scaled)
        return with_weights(keras.layers.Dense(self.classes), code, *self.top.get_weights())

    def _frozen_code(self, scaled: keras.KerasTensor) -> keras.KerasTensor:
        h = keras.layers.Flatten()(scaled) if len(scaled.shape) > 2 else scaled
        for number, autoencoder in enumerate(self.stack, start=1):
            h = autoencoder.freeze(h, f"layer_{number}")
        return h

    def exports(self) -> dict[str, keras.Model]:
        """Also "encoder": rows as read -> the top layer's code."""
        rows = keras.Input(self.row_shape, name="rows")
        encoder = keras.Model(rows, self._frozen_code(self.scaling(rows)), name="encoder")
        return super().exports() | {"encoder": encoder}
