"""How good a generator is, according to a judge. docs/generative.md defines each value."""

from dataclasses import replace

import keras
import numpy as np
from scipy.special import logsumexp, rel_entr
from scipy.stats import rankdata

from tf_ssl import models
from tf_ssl.data import scaling
from tf_ssl.data.dataset import Dataset, Rows
from tf_ssl.errors import InputError
from tf_ssl.generation import abilities, latent
from tf_ssl.generation.judge import Verdict, verdict
from tf_ssl.generation.sampler import Sampler
from tf_ssl.models.generative_costs import surprise
from tf_ssl.training.run import Run, in_batches

SAMPLES = 5000
FEW = 250  # rows, for the measures that cost most
DRAWS = 50  # of z for each row, in the importance-weighted bound
Values = dict[str, float]


def held_out(data: Dataset) -> Rows:
    """The real pictures to compare with: validation rows if the run has them, else test rows."""
    rows = data.validation or data.test
    if rows is None or len(rows.x) < 2 or not data.schema.classes:
        raise InputError(
            "A judge needs labels and held-out pictures. Train on labelled data, with --test or "
            "--set validation=N."
        )
    return latent.some(rows, count=SAMPLES)


def measure(run: Run, data: Dataset, judge: keras.Model, seed: int = 0) -> Values:
    """Every value that this run's model has. `data` is as the run saw it."""
    sampler, scale, rows = Sampler(run), scaling.fit(data), held_out(data)
    pictures, drawn = in_batches(scale, rows.x), sampler.sample(SAMPLES, seed)
    real, fake = verdict(judge, pictures), verdict(judge, drawn)
    floor = verdict(judge, in_batches(scale, data.sample(SAMPLES)))
    ceiling = verdict(judge, _untrained(run).sample(SAMPLES, seed))
    distances = nearest(np.concatenate([drawn[:FEW], pictures[:FEW]]), data.x, scale)
    values = {
        "judge_error": 100 * np.mean(real.labels != rows.y),
        "frechet": frechet(fake.features, real.features),
        "frechet_floor": frechet(floor.features, real.features),
        "frechet_ceiling": frechet(ceiling.features, real.features),
        "classifier_score": classifier_score(fake.p),
        "coverage": 100 * np.bincount(fake.labels, minlength=fake.p.shape[1]).min() / SAMPLES,
        "memorisation": np.median(distances[:FEW]) / max(np.median(distances[FEW:]), 1e-6),
    }
    if abilities.can(run.config, "encode and decode"):
        values |= _autoencoding(sampler, data, judge, rows, pictures)
    if run.config.model == "vae":
        values |= bounds(sampler, pictures[:FEW], sampler.one_hot(rows.y[:FEW]), seed)
    if run.config.conditional:
        values |= obedience(fake, real, rows.y)
    return {name: float(f"{value:.5g}") for name, value in values.items()}


def frechet(a: np.ndarray, b: np.ndarray) -> float:
    """‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2(Σ₁Σ₂)^½), between Gaussians fitted to two sets of rows."""
    first, second = (np.atleast_2d(np.cov(rows, rowvar=False)) for rows in (a, b))
    shared = np.sqrt(np.linalg.eigvals(first @ second).real.clip(0)).sum()
    return np.square(a.mean(0) - b.mean(0)).sum() + np.trace(first + second) - 2 * shared


def classifier_score(p: np.ndarray) -> float:
    """exp(mean KL(p(y | x) ‖ p(y))): from 1 up to the number of classes."""
    return np.exp(rel_entr(p, p.mean(axis=0)).sum(axis=1).mean())


def nearest(pictures: np.ndarray, x: np.ndarray, scale: keras.Model) -> np.ndarray:
    """Each scaled picture's distance to the nearest of the rows x, which are as read."""
    queries, least = pictures.reshape(len(pictures), -1), np.full(len(pictures), np.inf)
    for start in range(0, len(x), 2000):
        rows = in_batches(scale, x[start : start + 2000]).reshape(-1, queries.shape[1])
        least = np.minimum(least, (np.square(rows).sum(1) - 2 * queries @ rows.T).min(axis=1))
    return np.sqrt((least + np.square(queries).sum(1)).clip(0))


def bounds(sampler: Sampler, scaled: np.ndarray, y: np.ndarray, seed: int = 0) -> Values:
    """Two upper bounds on −log p(x), in nats, from the same draws of z."""
    config, rng = sampler.config, np.random.default_rng(seed)
    posterior = sampler.run.models["encoder"].get_layer("posterior")
    both = sampler.apply(lambda inputs: np.hstack(posterior(inputs)), scaled, y)
    mean, log_variance = np.split(both, 2, axis=1)
    log_weights = []  # log p(x, z) − log q(z | x)
    for e in rng.standard_normal((DRAWS, *mean.shape)):
        z = mean + np.exp(log_variance / 2) * e
        output = sampler.apply(sampler.generator.get_layer("decoder"), z, y)
        cost = surprise(scaled, output, config.likelihood, config.bounded).numpy()
        log_weights.append((e**2 + log_variance - z**2).sum(axis=1) / 2 - cost)
    return {
        "negative_elbo": -np.mean(log_weights),
        "importance_bound": -np.mean(logsumexp(log_weights, axis=0) - np.log(DRAWS)),
    }


def obedience(fake: Verdict, real: Verdict, labels: np.ndarray) -> Values:
    """Whether samples, drawn for each class in turn, show the class that was asked for."""
    classes = fake.p.shape[1]
    asked = np.arange(len(fake.p)) % classes
    values: Values = {}
    for suffix, (features, p), wanted, tries in (("", fake, asked, 10), ("_real", real, labels, 1)):
        right = p[np.arange(len(p)), wanted]
        cosine = right / np.linalg.norm(p, axis=1)
        members = [np.flatnonzero(wanted == label) for label in np.unique(wanted)]
        best = [cosine[m[i : i + tries]].max() for m in members for i in range(0, len(m), tries)]
        values |= {
            f"agreement{suffix}": 100 * np.mean(p.argmax(axis=1) == wanted),
            f"cosine{suffix}": np.mean(best),
            f"squared_error{suffix}": np.mean(np.square(p).sum(axis=1) - 2 * right + 1),
            f"class_variance{suffix}": np.mean([features[m].var(axis=0).sum() for m in members]),
        }
    values["class_variance"] /= max(values.pop("class_variance_real"), 1e-12)
    return values


def _autoencoding(
    sampler: Sampler, data: Dataset, judge: keras.Model, rows: Rows, pictures: np.ndarray
) -> Values:
    y = sampler.one_hot(rows.y)
    z = sampler.encode(rows.x, y)
    redrawn = sampler.decode(z, y)

    def halfway(values: np.ndarray) -> np.ndarray:
        return latent.between(values, np.roll(values, 1, axis=0), 0.5)

    midpoints = sampler.decode(halfway(z), halfway(y))
    values = {
        "pixel_error": np.square(redrawn - pictures).mean(),
        "reconstruction_accuracy": 100 * np.mean(verdict(judge, redrawn).labels == rows.y),
        "active_latents": np.sum(z.var(axis=0) > 0.01),
        "midpoint_confidence": verdict(judge, midpoints).p.max(axis=1).mean(),
        "blend_confidence": verdict(judge, halfway(pictures)).p.max(axis=1).mean(),
    }
    steps = np.linspace(-1, 1, 5)
    for name in sorted(latent.MEASURED.keys() - set(data.schema.classes)):
        vector = latent.attribute_vector(sampler, data, name)
        edits = [sampler.decode(z[:FEW] + t * vector, y[:FEW]) for t in steps]
        kept = [verdict(judge, edit).labels == rows.y[:FEW] for edit in (edits[0], edits[-1])]
        values[f"{name}_spearman"] = rise(np.array([latent.MEASURED[name](e) for e in edits]))
        values[f"{name}_class_kept"] = 100 * np.mean(kept)
    return values


def rise(values: np.ndarray) -> float:
    """The mean over columns of Spearman's correlation with the row number; 0 for a flat column."""
    ranks = rankdata(values, axis=0) - (len(values) + 1) / 2
    order = np.arange(len(values)) - (len(values) - 1) / 2
    return np.mean(order @ ranks / (np.linalg.norm(order) * np.linalg.norm(ranks, axis=0) + 1e-12))


def _untrained(run: Run) -> Sampler:
    config = run.config.replace(gan=None) if run.config.gan else run.config
    model = models.create(config, run.schema.shape, len(run.schema.classes))
    return Sampler(replace(run, models=model.exports()))
