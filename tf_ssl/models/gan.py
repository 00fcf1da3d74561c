"""The generative adversarial network (Goodfellow et al. 2014)."""

import keras
import tensorflow as tf

from tf_ssl.data.batches import Batch
from tf_ssl.layers import networks
from tf_ssl.layers.networks import given
from tf_ssl.models import generative_costs
from tf_ssl.models.generative import Generative


@keras.saving.register_keras_serializable("tf_ssl")
class Gan(Generative):
    """The discriminator learns to tell real rows from generated ones; the generator, to fool it."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        return self.end_step(self.contest(batch, self.generator))

    def contest(self, batch: Batch, generator: keras.Model) -> dict[str, tf.Tensor]:
        """One update of the discriminator, then one of the generator, on the same samples."""
        x, y = self.examples(batch)
        z = networks.draw_latents(self.config, tf.shape(x)[0], self.step_noise()["z"])
        with tf.GradientTape() as generator_tape:
            fake = self.draw(generator, z, y)

        with tf.GradientTape() as tape:
            both = given(tf.concat([x, fake], 0), None if y is None else tf.concat([y, y], 0))
            logits, _ = self.discriminator(both)
            terms = {"discriminator": generative_costs.discriminator(*tf.split(logits, 2))}
        self.update(tape, terms["discriminator"], "discriminator")

        with generator_tape:
            logits, _ = self.discriminator(given(fake, y))
            terms["generator"] = generative_costs.generator(logits, self.config.generator_loss)
        self.update(generator_tape, terms["generator"], "generator")
        return terms

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        super().assemble(shape)
        self.discriminator = networks.discriminator(self.config, shape, self.conditions)
        return ["discriminator", "generator"]

    def parts(self) -> dict[str, list[keras.Variable]]:
        return {
            "discriminator": self.discriminator.trainable_weights,
            "generator": self.generator.trainable_weights,
        }
