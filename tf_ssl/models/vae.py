"""The variational autoencoder, and its two forms with a learned similarity (Larsen et al. 2016).

The decoder is `self.generator`.
"""

from pathlib import Path

import keras
import tensorflow as tf

from tf_ssl.data.batches import Batch
from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.layers import networks
from tf_ssl.layers.networks import given
from tf_ssl.models import generative_costs
from tf_ssl.models.gan import Gan
from tf_ssl.models.generative import Generative


@keras.saving.register_keras_serializable("tf_ssl")
class Vae(Generative):
    """Minimises the negative evidence lower bound, in nats per row."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        config, (x, y) = self.config, self.examples(batch)
        with tf.GradientTape() as tape:
            z, prior = self.infer(x, y)
            output = self.generator(given(z, y), training=True)
            surprise = generative_costs.surprise(x, output, config.likelihood, config.bounded)
            reconstruction = tf.reduce_mean(surprise)
            loss = prior + reconstruction
        self.update(tape, loss, "autoencoder")
        return self.end_step({"prior": prior, "reconstruction": reconstruction})

    def infer(self, x: tf.Tensor, y: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        """z ~ q(z | x), and L_prior."""
        mean, log_variance = self.encoder(given(x, y))
        z = mean + tf.exp(log_variance / 2) * self.step_noise()["e"].normal(tf.shape(mean))
        return z, generative_costs.prior(mean, log_variance)

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        super().assemble(shape)
        self.encoder = networks.encoder(self.config, shape, self.conditions)
        return ["prior", "reconstruction"]

    def parts(self) -> dict[str, list[keras.Variable]]:
        return {"autoencoder": self.encoder.trainable_weights + self.generator.trainable_weights}


@keras.saving.register_keras_serializable("tf_ssl")
class VaeDisl(Vae, Gan):
    """A VAE whose error is measured in the features of a GAN that is trained first, or given."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        if self.phase_starts and self.phase() == 0:
            return self.end_step(self.contest(batch, self.sparring_partner))
        x, y = self.examples(batch)
        with tf.GradientTape() as tape:
            z, prior = self.infer(x, y)
            _, real = self.discriminator(given(x, y))
            _, redrawn = self.discriminator(given(self.draw(self.generator, z, y), y))
            similarity = self.config.similarity_weight * generative_costs.similarity(real, redrawn)
            loss = prior + similarity
        self.update(tape, loss, "autoencoder")
        return self.end_step({"prior": prior, "similarity": similarity})

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        super().assemble(shape)
        if self.config.gan is not None:
            self.discriminator = _trained_like(self.discriminator, Path(self.config.gan))
            return ["prior", "similarity"]
        # The GAN has a generator of its own, so that the decoder starts afresh either way.
        self.sparring_partner = networks.generator(self.config, shape, self.conditions)
        self.phase_starts = [self.config.pretraining]
        return ["discriminator", "generator", "prior", "similarity"]

    def adapt(self, data: Dataset) -> None:
        super().adapt(data)
        if self.config.gan is None:
            bias = self.sparring_partner.get_layer("top").bias
            networks.centre(self.config, bias, self.scaled(data.sample(500)))

    def parts(self) -> dict[str, list[keras.Variable]]:
        if self.config.gan is not None:
            return super().parts()
        return super().parts() | {
            "discriminator": self.discriminator.trainable_weights,
            "generator": self.sparring_partner.trainable_weights,
        }


@keras.saving.register_keras_serializable("tf_ssl")
class VaeGan(Vae, Gan):
    """One network is both the VAE's decoder and the GAN's generator. All three learn at once."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        config, (x, y) = self.config, self.examples(batch)
        with tf.GradientTape(persistent=True) as tape:
            z, prior = self.infer(x, y)
            z_p = self.step_noise()["z"].normal(tf.shape(z))
            rows = (x, self.draw(self.generator, z, y), self.draw(self.generator, z_p, y))
            logits, features = zip(*(self.discriminator(given(r, y)) for r in rows), strict=True)
            fake = tf.concat(logits[1:], axis=0)
            similarity = config.similarity_weight * generative_costs.similarity(*features[:2])
            terms = {
                "prior": prior,
                "similarity": similarity,
                "discriminator": generative_costs.discriminator(logits[0], fake),
                "generator": generative_costs.generator(fake, config.generator_loss),
            }
            w = config.content_weight
            losses = {
                "encoder": prior + similarity,
                "generator": w * similarity + (1 - w) * terms["generator"],
                "discriminator": terms["discriminator"],  # similarity would collapse its features
            }
        # Gradients use the weights as they were read above, so the order does not matter.
        for part, loss in losses.items():
            self.update(tape, loss, part)
        return self.end_step(terms)

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        super().assemble(shape)
        return ["prior", "similarity", "discriminator", "generator"]

    def parts(self) -> dict[str, list[keras.Variable]]:
        return Gan.parts(self) | {"encoder": self.encoder.trainable_weights}


def _trained_like(untrained: keras.Model, run: Path) -> keras.Model:
    """The discriminator of a finished run, if it takes the same inputs."""
    try:
        critic = keras.saving.load_model(run / "discriminator.keras").get_layer("critic")
    except ValueError, TypeError, OSError, KeyError:
        raise InputError(
            f"{run} holds no discriminator. Set gan to a finished `gan` run, or leave it out."
        ) from None
    if critic.input_shape != untrained.input_shape:
        raise InputError(
            f"The GAN in {run} takes {critic.input_shape}, not {untrained.input_shape}. "
            "Train it on the same data, and with the same setting of conditional."
        )
    return critic
