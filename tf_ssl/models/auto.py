"""`auto`: start from guessed labels, then teach the network with its own cleaner predictions."""

import keras
import numpy as np
import tensorflow as tf

from tf_ssl import adversarial, costs
from tf_ssl.data.batches import Batch
from tf_ssl.data.dataset import UNLABELLED, Dataset
from tf_ssl.errors import InputError
from tf_ssl.layers import Encoder, NoisyConv2D, NoisyDense, NoisyLayer, Pass
from tf_ssl.layers.forest import forest, plant
from tf_ssl.layers.perturbations import flow, shift_and_flip, warp
from tf_ssl.layers.threshold import Threshold
from tf_ssl.models.classifier import Classifier
from tf_ssl.noise import Noise
from tf_ssl.recipe import flows
from tf_ssl.recipe.start import Start

ROBUST_RAMP = 0.4  # the opening share of the run, over which the L∞ step grows


def shortfall(predicted: tf.Tensor, guessed: tf.Tensor) -> tf.Tensor:
    """(classes,) log ratios of a batch's guessed to its predicted class counts.

    Added to the logits, it stops one class from swallowing another. Both counts are of the same
    rows, so the luck of the draw cancels.
    """
    predicted *= tf.reduce_sum(guessed, axis=-1, keepdims=True)  # 0 for a row with no guess
    return tf.math.log((tf.reduce_sum(guessed, 0) + 1) / (tf.reduce_sum(predicted, 0) + 1))


@keras.saving.register_keras_serializable("tf_ssl")
class Auto(Classifier):
    """A network that votes with a forest and a linear model where those have a share."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        noise, count = self.step_noise(), tf.shape(batch.labels)[0]
        x = self.front(self.scaled(tf.concat([batch.labelled, batch.unlabelled], axis=0)))
        clean = self.encoder.run(x)
        guessed, known = (tf.gather(v.value, batch.rows) for v in (self.guesses, self.is_labelled))
        targets = tf.where(known > 0, guessed, self.targets(clean.logits[count:], guessed))
        x = self.perturbed(clean, noise)
        with tf.GradientTape() as tape:
            taught = self.encoder.run(x, noise["pass"])
            weight = 1.2 - self.config.trust  # trusted guesses already hold the labels
            terms = {
                "classification": weight * costs.cross_entropy(batch.labels, taught.logits[:count]),
                "consistency": costs.soft_cross_entropy(targets, taught.logits[count:]),
            }
            loss = tf.add_n(list(terms.values()))
        # Clean rows' moments would leave an attacked row far out of range.
        self.encoder.track(taught if self.config.robust_epsilon else clean)
        self.descend(tape, loss, self.encoder.trainable_weights, self.optimizer)
        return self.report(terms)

    def targets(self, clean_logits: tf.Tensor, guessed: tf.Tensor) -> tf.Tensor:
        """The guesses at first, and then the network's own predictions for the clean rows."""
        config, progress = self.config, self.progress()
        shortest = config.warm_steps / self.planned().value
        warm_start = tf.clip_by_value(shortest, config.warm_start, 1)
        handed_over = tf.clip_by_value(2 * progress / warm_start - 1, 0, 1)
        pull = config.anchor * (1 - progress) * tf.math.log(guessed + 0.02)
        pull += config.balance * shortfall(tf.nn.softmax(clean_logits), guessed)
        own = tf.nn.softmax((clean_logits + config.trust * pull) / config.temperature)
        top = tf.reduce_max(own, axis=-1, keepdims=True)
        # Never above the mean, so that an unsure network still has rows to learn from.
        own *= tf.cast(top >= tf.minimum(config.confidence, tf.reduce_mean(top)), tf.float32)
        return (1 - handed_over) * config.trust * guessed + handed_over * own

    def perturbed(self, clean: Pass, noise: Noise) -> tf.Tensor:
        """The same rows, changed in ways that should not change their class."""
        config, x = self.config, clean.z[0]
        if config.epsilon_0:
            x += config.epsilon_0 * self.towards_a_rival(clean, clean, noise["rival"])
        x = shift_and_flip(x, 0, config.flip, noise["flip"])
        x = warp(x, config.warp, noise["warp"]) if config.warp else x
        x = flow(x, config.flow * self.flows.value, noise["flow"]) if config.flow else x
        if config.robust_epsilon:
            # From where the training pass's noise will put the row, or the network would only
            # learn to hide its gradient (Wong et al., 2020).
            noisy = self.encoder.run(x, noise["pass"])
            size = config.robust_epsilon * tf.minimum(self.progress() / ROBUST_RAMP, 1)
            x += size * self.towards_a_rival(clean, noisy, noise["attack"], "inf")
        return x

    def towards_a_rival(self, clean: Pass, near: Pass, noise: Noise, norm: str = "2") -> tf.Tensor:
        """The step of size 1 from `near` that most favours a class other than the clean pass's.

        The rival is drawn by its probability. On a confident row this is VAT's direction, for one
        pass instead of three.
        """
        likeliest = tf.one_hot(tf.argmax(clean.logits, -1), self.classes)
        gumbel = -tf.math.log(-tf.math.log(noise.uniform(tf.shape(clean.logits))))
        rival = tf.one_hot(tf.argmax(near.logits + gumbel - 1e9 * likeliest, -1), self.classes)

        def lead(r: tf.Tensor) -> tf.Tensor:
            logits = self.encoder.resume(near, 0, r, probe=True).logits
            return tf.reduce_sum((rival - likeliest) * logits)

        return adversarial.unit(adversarial.steepest(lead, near.z[0]), norm)

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        config, size = self.config, int(np.prod(shape))
        self._check(shape)
        self.guesses = self.add_weight((self.rows, self.classes), "zeros", trainable=False)
        self.is_labelled = self.add_weight((self.rows, 1), "zeros", trainable=False)
        self.adapted = self.add_weight((), "zeros", "int64", trainable=False)
        # A variable, so that the schedule can be fitted to the clock once the step is compiled.
        self.planned_steps = self.add_weight((), "zeros", trainable=False)
        self.planned_steps.assign(self.steps or 1)

        scaled = keras.Input(shape)
        flat = keras.layers.Flatten()(scaled)
        inputs = keras.layers.Identity()(scaled if config.filters else flat)
        if config.components:
            inputs = keras.layers.Dense(config.components, trainable=False)(flat)
        self.front = keras.Model(scaled, inputs, name="front")
        self.encoder = Encoder(self._rungs(shape), config.noise, config.precision)
        self.encoder.build(inputs.shape)
        self.encoder.rungs[-1].gamma.assign([2.0] * self.classes)  # confident sooner

        if config.flow:
            width = inputs.shape[-1]
            self.flows = self.add_weight((flows.FLOWS, width + 1, width), "zeros", trainable=False)
        if config.forest_share:
            self.forest = forest(size, self.classes, config.forest_leaves)
        if config.linear_share:
            self.linear = keras.layers.Dense(self.classes, "softmax", trainable=False)
            self.linear.build((None, size))
        return ["classification", "consistency"]

    def _check(self, shape: tuple[int, ...]) -> None:
        config, size = self.config, int(np.prod(shape))
        if not self.rows:
            raise InputError("auto keeps a guess for every row, so it needs `rows`.")
        if config.forest_share + config.linear_share >= 1:
            raise InputError("forest_share and linear_share must add up to less than 1.")
        if len(shape) != 3 and (config.filters or config.graph != "values"):
            raise InputError("filters and strokes are for pictures, and these rows are flat.")
        if config.filters and config.components:
            raise InputError("Convolutions take pictures, not components. Set components to 0.")
        if (config.warp or config.flip or config.contrast) and not config.filters:
            raise InputError("warp, flip and contrast need convolutions. Set filters too.")
        if config.flow and not flows.suit(config, size):
            raise InputError(
                f"flow needs a dense network with at most {flows.MAX_WIDTH:,} inputs. "
                "Set permutation_invariant for pictures and components for wide rows, or flow to 0."
            )

    def _rungs(self, shape: tuple[int, ...]) -> list[NoisyLayer]:
        """Convolutions halve a large picture and trim a small one; dense layers follow."""
        rungs: list[NoisyLayer] = []
        for filters in self.config.filters:
            side = min(shape[:2])
            size = 5 if side > 16 and not rungs else 3
            padding = 0 if 5 <= side <= 8 else size // 2
            rungs.append(NoisyConv2D(filters, size, padding, 2 if side > 8 else 1, sigma=0))
            shape = rungs[-1].compute_output_shape((None, *shape))[1:]
        rungs += [NoisyDense(width, sigma=0) for width in self.config.widths]
        if self.config.contrast:  # after the noise and the attack, as at test time
            rungs.insert(0, Threshold(self.config.contrast))
        return [*rungs, NoisyDense(self.classes, sigma=0, slope=1, scale=True)]

    def adapt(self, data: Dataset) -> None:
        """Fit the learners that need no gradient, and make the first guesses."""
        if self.adapted.numpy():
            return
        if len(data.x) != self.rows:
            raise InputError(f"This model was made for {self.rows} rows, not {len(data.x)}.")
        config, start = self.config, Start(self.config, data, lambda x: self.scaled(x).numpy())
        if config.components:
            self.front.set_weights(start.components())
        if config.forest_share:
            plant(self.forest, start.committee.forests)
        if config.linear_share:
            self.linear.set_weights([start.committee.kernel, start.committee.bias])
        if config.flow:
            self.flows.assign(start.flows(lambda x: self.front(x).numpy()))
        self.guesses.assign(start.guesses())
        self.is_labelled.assign((data.y != UNLABELLED)[:, None])
        self.adapted.assign(1)

    def _with_votes(self, scaled: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """The network's `logits`, mixed with the votes of the learners that use labels alone."""
        config = self.config
        if not (config.forest_share or config.linear_share):
            return logits
        flat = keras.layers.Flatten()(scaled)
        mixture = keras.ops.softmax(logits) * (1 - config.forest_share - config.linear_share)
        if config.forest_share:
            mixture = self.forest(flat) * config.forest_share + mixture
        if config.linear_share:
            mixture = self.linear(flat) * config.linear_share + mixture
        return keras.ops.log(mixture + 1e-12)

    def logits(self, scaled: tf.Tensor) -> tf.Tensor:
        return self._with_votes(scaled, self.encoder(self.front(scaled)))

    def freeze(self, scaled: keras.KerasTensor) -> keras.KerasTensor:
        return self._with_votes(scaled, self.encoder.freeze(self.front(scaled)))

    def planned(self) -> keras.Variable:
        return self.planned_steps
