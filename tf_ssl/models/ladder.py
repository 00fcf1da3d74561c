"""The thesis's ten classifiers and their extensions: one model that reads a row of the table."""

import pkgutil
from dataclasses import replace

import keras
import tensorflow as tf

from tf_ssl import adversarial, costs
from tf_ssl.data.batches import Batch
from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError
from tf_ssl.layers import Decoder, Pass, Step
from tf_ssl.layers.architectures import build_encoder
from tf_ssl.layers.moments import normalise
from tf_ssl.layers.perturbations import UniversalPerturbation, shift_and_flip
from tf_ssl.layers.whitening import Zca
from tf_ssl.models.classifier import Classifier
from tf_ssl.noise import Noise, corrupt
from tf_ssl.settings.methods import Sites, layers_at

TRACKED_ROWS = 64  # enough for a clean pass that serves only the running moments


@keras.saving.register_keras_serializable("tf_ssl")
class LadderNetwork(Classifier):
    """Algorithm 3.1 with the virtual adversarial terms of chapter 4. S is labelled; U is not."""

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            terms, clean = self.objective(batch, self.step_noise())
            loss = tf.add_n(list(terms.values()))
        self.encoder.track(clean)
        self.descend(tape, loss, self.trainable_weights, self.optimizer)
        return self.report(terms)

    def objective(self, batch: Batch, noise: Noise) -> tuple[dict[str, tf.Tensor], Pass]:
        """The weighted loss terms, and the clean pass that the running moments should follow."""
        config, encoder = self.config, self.encoder
        s = self.view(batch.labelled, noise["view S"])
        held = encoder.run(s).moments if config.labelled_moments == "clean" else None
        noisy_s = encoder.run(self.universal(s), noise["S"], held)
        terms = {"classification": costs.cross_entropy(batch.labels, noisy_s.logits)}  # Eq. 3.2
        if config.at_epsilon:
            terms["adversarial"] = config.alpha * self.adversarial_cost(noisy_s, batch.labels)
        if not self.reads_unlabelled:
            return terms, encoder.run(s if held else s[:TRACKED_ROWS])

        u = self.view(batch.unlabelled, noise["view U"])
        clean_u, noisy_u = encoder.run(u), encoder.run(self.universal(u), noise["U"])
        for layer, epsilon in self.noise_sites.items():  # LVAN
            r = epsilon * self.direction(noisy_u, layer, noise["direction"][layer])
            noisy_u = encoder.resume(noisy_u, layer, r)
        if self.lambdas:
            terms["denoising"] = self.denoising_cost(clean_u, noisy_u)
        if self.cost_sites:  # VAT and LVAC
            weight = config.alpha * self.ramp()
            terms["virtual_adversarial"] = weight * self.smoothness_cost(noisy_u, noise)
        if config.entropy:
            terms["entropy"] = config.entropy * costs.entropy(noisy_u.logits)
        if self.regulariser:
            other = self.view(batch.unlabelled, noise["other view"])
            step = Step(encoder, clean_u, noisy_u, other, batch.rows, noise["regulariser"])
            weight = config.regulariser_weight * self.ramp()
            terms["regulariser"] = weight * self.regulariser.cost(step)
        paid_for = self.lambdas.keys() - {0}  # a cost above the input needs the whole clean pass
        return terms, clean_u if paid_for else encoder.run(u[:TRACKED_ROWS])

    def denoising_cost(self, clean: Pass, corrupted: Pass) -> tf.Tensor:
        """Eq. 3.3. Gradients flow through the clean targets and moments too."""
        estimates, total = self.decoder.denoise(corrupted), 0.0
        for layer, weight in self.lambdas.items():
            estimate = estimates[layer]
            estimate = normalise(estimate, clean.moments[layer]) if layer else estimate
            total += weight * costs.squared_error(clean.z[layer], estimate)
        return total

    def smoothness_cost(self, reference: Pass, noise: Noise) -> tf.Tensor:
        """Eq. 3.9, summed over layers, with one layer perturbed in each term."""
        config, total = self.config, 0.0
        activated = config.cost_site == "activation"
        fresh = replace(noise["cost"], sigma=config.cost_sigma)
        for layer, epsilon in self.cost_sites.items():
            r = epsilon * self.direction(reference, layer, noise["direction"][layer], activated)
            r = corrupt(r, config.site_noise, noise["site"][layer])
            redrawn = fresh[layer] if config.cost_noise == "fresh" else None
            perturbed = self.encoder.resume(reference, layer, r, redrawn, activated=activated)
            total += costs.divergence(reference.logits, perturbed.logits)
        return total

    def direction(
        self, reference: Pass, layer: int, noise: Noise, activated: bool = False
    ) -> tf.Tensor:
        """Algorithm 3.2: the virtual adversarial step of size 1 for z̃, or h̃, at `layer`."""

        def logits_at(r: tf.Tensor, redrawn: Noise | None = None) -> tf.Tensor:
            # A redrawn pass needs its own moments: with the reference's, VAT learns nothing.
            probe = not redrawn
            return self.encoder.resume(reference, layer, r, redrawn, probe, activated).logits

        d = noise["start"].normal(tf.shape(reference.z[layer]))
        iterations = self.config.power_iterations
        if iterations and self.config.probe_noise == "fresh":
            # Only the first iteration, since a redrawn probe forgets where it started.
            d = adversarial.away_from(reference.logits, lambda r: logits_at(r, noise["probe"]), d)
            iterations -= 1
        if iterations:
            d = adversarial.power_iteration(logits_at, d, iterations)
        return adversarial.unit(d, self.config.vat_norm if layer == 0 else "2")

    def adversarial_cost(self, reference: Pass, labels: tf.Tensor) -> tf.Tensor:
        """Eq. 3.6 to 3.8: the cross-entropy after one step up its own gradient."""

        def cost(r: tf.Tensor, probe: bool = True) -> tf.Tensor:
            logits = self.encoder.resume(reference, 0, r, probe=probe).logits
            return costs.cross_entropy(labels, logits)

        step = adversarial.unit(adversarial.steepest(cost, reference.z[0]), self.config.at_norm)
        return cost(self.config.at_epsilon * step, probe=self.config.labelled_moments == "clean")

    def ramp(self) -> tf.Tensor:
        """Laine and Aila's (2017), for costs that would hold the network to its first guesses."""
        ramp_up = self.config.ramp_up
        left = tf.maximum(1 - self.progress() / ramp_up, 0) if ramp_up else 0.0
        return tf.exp(-5 * left**2)

    def view(self, x: tf.Tensor, noise: Noise) -> tf.Tensor:
        """Rows as the encoder takes them while training."""
        x = self.whitening(self.scaled(x))
        return shift_and_flip(x, self.config.shift, self.config.flip, noise)

    def assemble(self, shape: tuple[int, ...]) -> list[str]:
        config, method = self.config, self.config.method
        if len(shape) != 3 and (config.shift or config.flip or config.zca):
            raise InputError("shift, flip and zca are for pictures, and these rows are flat.")
        self.encoder = build_encoder(config, shape, self.classes)

        def by_layer(sites: Sites, *values: float) -> dict[int, float]:
            """The last value serves every higher layer. A zero switches its layer off."""
            layers = layers_at(sites, self.encoder.top)
            every = {layer: values[min(layer, len(values) - 1)] for layer in layers}
            return {layer: value for layer, value in every.items() if value}

        lambdas = [config.lambda_0, config.lambda_1, config.lambda_2]
        lambdas = [config.lambda_top] if method.denoising == "top" else lambdas
        epsilons = (config.epsilon_0, config.epsilon_1, config.epsilon_2)
        self.lambdas = by_layer(method.denoising, *lambdas)
        self.noise_sites = by_layer(method.adversarial_noise, *epsilons)
        self.cost_sites = by_layer(method.adversarial_cost, *epsilons) if config.alpha else {}
        if self.lambdas:
            self.decoder = Decoder(self.encoder, min(self.lambdas), config.combinator)

        size = config.universal_epsilon
        self.universal = UniversalPerturbation(size) if size else keras.layers.Identity()
        self.whitening = Zca() if config.zca else keras.layers.Identity()
        for layer in (self.universal, self.whitening):
            layer.build((None, *shape))
        kind = method.regulariser and pkgutil.resolve_name(method.regulariser)
        self.regulariser = kind and kind(self.rows, self.classes)

        present = {
            "classification": True,
            "denoising": self.lambdas,
            "virtual_adversarial": self.cost_sites,
            "adversarial": config.at_epsilon,
            "entropy": config.entropy,
            "regulariser": self.regulariser,
        }
        terms = [name for name, used in present.items() if used]
        on_labels = {"classification", "adversarial"}
        self.reads_unlabelled = bool(self.noise_sites or set(terms) - on_labels)
        return terms

    def adapt(self, data: Dataset) -> None:
        if self.config.zca:
            self.whitening.adapt(self.scaled(data.sample(20_000)))

    def logits(self, scaled: tf.Tensor) -> tf.Tensor:
        return self.encoder(self.whitening(scaled))

    def freeze(self, scaled: keras.KerasTensor) -> keras.KerasTensor:
        return self.encoder.freeze(self.whitening.freeze(scaled) if self.config.zca else scaled)
