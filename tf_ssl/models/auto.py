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
from tf_ssl.layers.perturbations import shift_and_flip, warp
from tf_ssl.models.base import LateDecay
from tf_ssl.models.classifier import Classifier
from tf_ssl.noise import Noise
from tf_ssl.recipe import committee, features, guesses

WARM_STEPS = 1000


@keras.saving.register_keras_serializable("tf_ssl")
class Auto(Classifier):
    """A network that votes with a forest and a linear model where those have a share."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        noise, count = self.step_noise(), tf.shape(batch.labels)[0]
        x = self.front(self.scaled(tf.concat([batch.labelled, batch.unlabelled], axis=0)))
        clean = self.encoder.run(x)
        targets = self.targets(clean.logits[count:], tf.gather(self.guesses.value, batch.rows))
        x = self.perturbed(clean, noise)
        with tf.GradientTape() as tape:
            logits = self.encoder.run(x, noise["pass"]).logits
            weight = 1.2 - self.config.trust  # trusted guesses already hold the labels
            terms = {
                "classification": weight * costs.cross_entropy(batch.labels, logits[:count]),
                "consistency": costs.soft_cross_entropy(targets, logits[count:]),
            }
            loss = tf.add_n(list(terms.values()))
        self.encoder.track(clean)
        self.descend(tape, loss, self.encoder.trainable_weights, self.optimizer)
        return self.report(terms)

    def targets(self, clean_logits: tf.Tensor, guessed: tf.Tensor) -> tf.Tensor:
        """The guesses at first; then the clean predictions, sharpened and pulled towards them.

        Without that pull, an early network's mistakes feed on themselves and classes drift.
        """
        config, progress = self.config, self.progress()
        pull = config.trust * config.anchor * (1 - progress) * tf.math.log(guessed + 0.02)
        own = tf.nn.softmax((clean_logits + pull) / config.temperature)
        # Convolutions need this long before their predictions are as good as the guesses.
        shortest = (WARM_STEPS if config.filters else 0) / self.planned_steps.value
        warm_start = tf.clip_by_value(shortest, config.warm_start, 1)
        handed_over = tf.clip_by_value(2 * progress / warm_start - 1, 0, 1)
        return (1 - handed_over) * config.trust * guessed + handed_over * own

    def perturbed(self, clean: Pass, noise: Noise) -> tf.Tensor:
        """The same rows, changed in ways that should not change their class."""
        config, x = self.config, clean.z[0]
        if config.epsilon_0:
            direction = adversarial.power_iteration(
                lambda r: self.encoder.resume(clean, 0, r, probe=True).logits,
                noise["start"].normal(tf.shape(x)),
                iterations=1,
            )
            x += config.epsilon_0 * adversarial.unit(direction)
        x = shift_and_flip(x, 0, config.flip, noise["flip"])
        return warp(x, config.warp, noise["warp"]) if config.warp else x

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        config, size = self.config, int(np.prod(shape))
        self._check(shape)
        self.guesses = self.add_weight((self.rows, self.classes), "zeros", trainable=False)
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

        if config.forest_share:
            self.forest = forest(size, self.classes, config.forest_leaves)
        if config.linear_share:
            self.linear = keras.layers.Dense(self.classes, "softmax", trainable=False)
            self.linear.build((None, size))
        return ["classification", "consistency"]

    def _check(self, shape: tuple[int, ...]) -> None:
        config = self.config
        if not self.rows:
            raise InputError("auto keeps a guess for every row, so it needs `rows`.")
        if config.forest_share + config.linear_share >= 1:
            raise InputError("forest_share and linear_share must add up to less than 1.")
        if len(shape) != 3 and (config.filters or config.graph != "values"):
            raise InputError("filters and strokes are for pictures, and these rows are flat.")
        if config.filters and config.components:
            raise InputError("Convolutions take pictures, not components. Set components to 0.")
        if (config.warp or config.flip) and not config.filters:
            raise InputError("warp and flip need a convolutional network. Set filters too.")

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
        return [*rungs, NoisyDense(self.classes, sigma=0, slope=1, scale=True)]

    def adapt(self, data: Dataset) -> None:
        """Fit the learners that need no gradient, and make the first guesses."""
        if self.adapted.numpy():
            return
        if len(data.x) != self.rows:
            raise InputError(f"This model was made for {self.rows} rows, not {len(data.x)}.")
        config = self.config
        sample = self.scaled(data.sample(min(10_000, 2**25 // data.x[0].size))).numpy()
        if config.components:
            kernel, bias = features.components(sample.reshape(len(sample), -1), config.components)
            spare = config.components - len(bias)  # fewer rows than components
            weights = [np.pad(kernel, ((0, 0), (0, spare))), np.pad(bias, (0, spare))]
            self.front.set_weights(weights)
        if config.forest_share or config.linear_share:
            taught = guesses.graph_rows(data.y[data.labelled], 2**26 // data.x[0].size)
            x, y = self.scaled(data.x[data.labelled[taught]]), data.y[data.labelled[taught]]
            x = x.numpy().reshape(len(x), -1)
        if config.forest_share:
            plant(self.forest, committee.forests(x, y, config.forest_leaves, config.seed))
        if config.linear_share:
            self.linear.set_weights(committee.linear(x, y, self.classes))
        self.guesses.assign(self._first_guesses(data, sample))
        self.adapted.assign(1)

    def _first_guesses(self, data: Dataset, sample: np.ndarray) -> np.ndarray:
        """Rows beyond the graph's limit get none, and learn from the network's predictions."""
        guessed = np.zeros((self.rows, self.classes), "float32")
        rows = guesses.graph_rows(data.y, guesses.MAX_ROWS)
        embed = features.embedding(self.config.graph, sample)
        chunks = np.array_split(rows, min(len(rows) * data.x[0].size // 2**21 + 1, len(rows)))
        points = np.concatenate([embed(self.scaled(data.x[chunk]).numpy()) for chunk in chunks])
        guessed[rows] = guesses.guess(guesses.connect(points), data.y[rows], self.classes)
        for chunk in chunks if self.config.forest_share or self.config.linear_share else ():
            guessed[chunk] = self.vote(self.scaled(data.x[chunk]), guessed[chunk])
        known = data.y != UNLABELLED
        guessed[known] = np.eye(self.classes)[data.y[known]]
        return guessed

    def vote(self, scaled: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
        """`probabilities`, mixed with those of the learners that use labels alone."""
        config, flat = self.config, keras.layers.Flatten()(scaled)
        mixture = probabilities * (1 - config.forest_share - config.linear_share)
        if config.forest_share:
            mixture = self.forest(flat) * config.forest_share + mixture
        if config.linear_share:
            mixture = self.linear(flat) * config.linear_share + mixture
        return mixture

    def _with_votes(self, scaled: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        if not (self.config.forest_share or self.config.linear_share):
            return logits
        return keras.ops.log(self.vote(scaled, keras.ops.softmax(logits)) + 1e-12)

    def logits(self, scaled: tf.Tensor) -> tf.Tensor:
        return self._with_votes(scaled, self.encoder(self.front(scaled)))

    def freeze(self, scaled: keras.KerasTensor) -> keras.KerasTensor:
        return self._with_votes(scaled, self.encoder.freeze(self.front(scaled)))

    def progress(self) -> tf.Tensor:
        done = tf.cast(self.optimizer.iterations.value, tf.float32)
        return tf.minimum(done / self.planned_steps.value, 1.0)

    def new_optimizer(self) -> keras.Optimizer:
        schedule = LateDecay(self.config.learning_rate, self.planned_steps, self.config.decay)
        rate = schedule if self.steps else self.config.learning_rate
        return keras.optimizers.Adam(rate, self.config.beta_1, epsilon=1e-8)
