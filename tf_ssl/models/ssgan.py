"""The semi-supervised GAN, whose discriminator has a class for "generated" (Salimans 2016)."""

import math
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from tf_ssl import costs
from tf_ssl.data.batches import Batch
from tf_ssl.data.dataset import Dataset
from tf_ssl.layers import networks
from tf_ssl.layers.dense import NormalisedDense
from tf_ssl.layers.networks import MOMENTUM
from tf_ssl.models import generative_costs
from tf_ssl.models.classifier import Classifier
from tf_ssl.models.generative_costs import flat
from tf_ssl.models.parts import InParts
from tf_ssl.noise import Noise, corrupt
from tf_ssl.settings.config import Config

MAX_DECAY = 0.9999  # of the moving average that predicts


@keras.saving.register_keras_serializable("tf_ssl")
class SemiSupervisedGan(InParts, Classifier):
    """An ensemble's members learn side by side, each from its own weights and noise."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        noise, members = self.step_noise(), list(enumerate(self.members))
        s, u = (flat(self.scaled(x)) for x in (batch.labelled, batch.unlabelled))

        with tf.GradientTape() as tape:
            each = [m.discriminator_terms(s, batch.labels, u, noise["D"][n]) for n, m in members]
            terms = {name: tf.add_n([own[name] for own in each]) for name in each[0]}
            loss = tf.add_n(list(terms.values()))
        self.update(tape, loss, "discriminator")

        if self.config.unsupervised_weight:
            with tf.GradientTape() as tape:
                loss = tf.add_n([m.generator_cost(u, noise["G"][n]) for n, m in members])
            self.update(tape, loss, "generator")
            terms["feature_matching"] = loss

        # The average spans about the last tenth of the steps so far, so short runs have one too.
        step = tf.cast(self.optimizer.iterations.value, tf.float32)
        for member in self.members:
            member.average.follow(member.discriminator, tf.minimum(step / (step + 9), MAX_DECAY))
        return self.end_step({name: total / len(members) for name, total in terms.items()})

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        config = self.config
        self.members = [Pair(config, math.prod(shape), self.classes) for _ in range(config.members)]
        adversarial = ["discriminator", "feature_matching"] if config.unsupervised_weight else []
        return ["classification", *adversarial]

    def parts(self) -> dict[str, list[keras.Variable]]:
        return {
            part: [w for member in self.members for w in getattr(member, part).trainable_weights]
            for part in ("discriminator", "generator")
        }

    def new_optimizer(self) -> keras.Optimizer:
        optimizer = super().new_optimizer()
        optimizer.epsilon = 1e-4  # the authors' Adam has 1e-8 inside the square root
        return optimizer

    def adapt(self, data: Dataset) -> None:
        x = flat(self.scaled(data.sample(500)))
        for number, member in enumerate(self.members):
            if member.discriminator.stack[0].bias.numpy().any():  # it has learned already
                continue
            member.discriminator.run(x, Noise.at(self.config.seed)["start"][number], adapt=True)
            networks.centre(self.config, member.generator.top.bias, x)

    def logits(self, scaled: tf.Tensor) -> tf.Tensor:
        each = [member.average.run(flat(scaled))[0] for member in self.members]
        return tf.add_n(each) / len(each)

    def freeze(self, scaled: keras.KerasTensor) -> keras.KerasTensor:
        x = keras.layers.Flatten()(scaled) if len(scaled.shape) > 2 else scaled
        each = [member.average.freeze(x) for member in self.members]
        return keras.layers.Average()(each) if len(each) > 1 else each[0]

    def exports(self) -> dict[str, keras.Model]:
        """Also the first member's "generator", if it has learned: z -> a scaled row."""
        if not self.config.unsupervised_weight:
            return super().exports()
        z = keras.Input((self.config.latents,), name="latents")
        values = self.members[0].generator.freeze(z)
        rows = keras.layers.Reshape(self.scaling.output_shape[1:])(values)
        return super().exports() | {"generator": keras.Model(z, rows, name="generator")}


class Pair(keras.layers.Layer):
    """One discriminator, its moving average and its generator, on flat rows."""

    def __init__(self, config: Config, features: int, classes: int) -> None:
        super().__init__()
        self.config = config
        self.discriminator = Discriminator(config, features, classes)
        self.average = Discriminator(config, features, classes)
        self.average.trainable = False
        self.generator = Generator(config, features)
        self.built = True

    def discriminator_terms(
        self, s: tf.Tensor, labels: tf.Tensor, u: tf.Tensor, noise: Noise
    ) -> dict[str, tf.Tensor]:
        """The slides' L_supervised, and their L_unsupervised with its weight."""
        weight = self.config.unsupervised_weight
        batches = [s, u, self.generator.run(_rows(u), noise["z"])] if weight else [s]
        logits, _ = self.discriminator.run(tf.concat(batches, axis=0), noise)
        labelled, *others = tf.split(logits, [_rows(batch) for batch in batches])
        terms = {"classification": costs.cross_entropy(labels, labelled)}
        if weight:
            real, fake = map(generative_costs.realness, others)
            terms["discriminator"] = weight * generative_costs.discriminator(real, fake)
        return terms

    def generator_cost(self, u: tf.Tensor, noise: Noise) -> tf.Tensor:
        _, real = self.discriminator.run(u, noise["real"])
        _, fake = self.discriminator.run(self.generator.run(_rows(u), noise["z"]), noise["fake"])
        return generative_costs.feature_matching(real, fake)


class Discriminator(keras.layers.Layer):
    """Weight-normalised ReLU layers, with noise on the input of each."""

    def __init__(self, config: Config, features: int, classes: int) -> None:
        super().__init__()
        self.config = config
        self.stack = [*map(NormalisedDense, config.widths), NormalisedDense(classes, scale=True)]
        for layer, inputs in zip(self.stack, (features, *config.widths), strict=True):
            layer.build((None, inputs))
        self.built = True

    def run(
        self, h: tf.Tensor, noise: Noise | None = None, adapt: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The K logits, and the last hidden layer before its noise."""
        config = self.config
        for number, layer in enumerate(self.stack):
            features = tf.nn.relu(h) if number else h
            sigma = config.hidden_noise if number else config.noise
            h = corrupt(features, sigma, noise and noise[number])
            if adapt:
                layer.standardise(h)
            h = layer(h, precision=config.precision if noise else "float32")
        return h, features

    def follow(self, other: Discriminator, decay: tf.Tensor) -> None:
        for own, theirs in zip(self.stack, other.stack, strict=True):
            for name in ("kernel", "length", "bias"):
                average = getattr(own, name)
                average.assign(decay * average + (1 - decay) * getattr(theirs, name))

    def freeze(self, h: keras.KerasTensor) -> keras.KerasTensor:
        for layer in self.stack[:-1]:
            h = layer.freeze(h, "relu")
        return self.stack[-1].freeze(h)


class Generator(keras.layers.Layer):
    """Softplus layers with batch norm, then a weight-normalised one."""

    def __init__(self, config: Config, features: int) -> None:
        super().__init__()
        self.config = config
        batch_norm = partial(keras.layers.BatchNormalization, momentum=MOMENTUM, scale=False)
        z = h = keras.Input((config.latents,))
        for width in config.generator_widths:
            h = keras.layers.Dense(width, use_bias=False, dtype=networks.products(config))(h)
            h = batch_norm()(h)
            h = keras.layers.Activation("softplus")(h)
        # On inputs that are all positive, Adam moves all of a unit's weights in step, too far.
        h = batch_norm(center=False)(h)
        self.hidden = keras.Model(z, h)
        self.top = NormalisedDense(features, scale=True)
        self.top.build(h.shape)
        if config.bounded:  # the sigmoid flattens its input
            self.top.length.assign(2 * self.top.length)
        self.built = True

    def run(self, rows: Any, noise: Noise) -> tf.Tensor:
        h = self.hidden(networks.draw_latents(self.config, rows, noise), training=True)
        output = self.top(h, precision=self.config.precision)
        return tf.sigmoid(output) if self.config.bounded else output

    def freeze(self, z: keras.KerasTensor) -> keras.KerasTensor:
        h = networks.stored(self.hidden)(z)
        return self.top.freeze(h, "sigmoid" if self.config.bounded else None)


def _rows(x: tf.Tensor) -> tf.Tensor:
    return tf.shape(x)[0]
