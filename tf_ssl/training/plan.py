"""`auto`'s choices: each assumption is tried on the labels at hand, on a sample of the rows."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import numpy as np
from sklearn.neighbors import NearestNeighbors

from tf_ssl.data.batches import steps_per_epoch
from tf_ssl.data.dataset import UNLABELLED, Dataset
from tf_ssl.layers.perturbations import warp
from tf_ssl.noise import Noise
from tf_ssl.recipe import committee, features, flows, graph, guesses
from tf_ssl.settings.config import Config
from tf_ssl.training.derive import neighbour_distance

ROWS, PICTURES, LABELS = 20_000, 3000, 1500  # the most that a sample holds
WIDE, COMPONENTS = 256, 128  # with more features than the first, the network takes the second
FEW_LABELS = 30
GAP = 0.004  # the share of a class's links that may lead out of it, if it lies apart
GREY = 0.2  # the share of the pixels' variance that rounding to black or white may lose


class Trial:
    """A graph over the sample, and how it does on labels hidden from it."""

    def __init__(self, kind: str, x: np.ndarray, y: np.ndarray, classes: int) -> None:
        self.kind, self.y, self.classes = kind, y, classes
        self.embed = features.embedding(kind, x)
        self.points = self.embed(x)
        self.weights = guesses.connect(self.points)
        self.votes = guesses.held_out(self.weights, y, classes)
        self.wrong = committee.mistakes(self.votes, y[y != UNLABELLED])

    @cached_property
    def guesses(self) -> np.ndarray:
        return guesses.guess(self.weights, self.y, self.classes)


def for_auto(config: Config, data: Dataset, scaling: keras.Model) -> dict[str, Any]:
    shape = scaling.output_shape[1:]
    as_pictures = len(shape) == 3 and min(shape[:2]) >= 4 and not config.permutation_invariant
    # A graph gains much from more rows, and a forest nothing, so their contest needs many.
    most = np.clip(2**25 // math.prod(shape), 300, PICTURES if as_pictures else ROWS)
    rows = guesses.graph_rows(data.y, int(most))
    x, y = scaling(data.x[rows].astype("float32")).numpy(), data.y[rows]
    y[np.random.default_rng(0).permutation(np.flatnonzero(y != UNLABELLED))[LABELS:]] = UNLABELLED
    classes, growth = len(data.schema.classes), max(config.minutes / 5, 1)
    if as_pictures:
        settings = _for_pictures(x, y, classes, growth)
        if config.robust_epsilon:
            settings |= _against_attacks(x, settings["reasons"])
    else:
        settings = _for_features(config, x.reshape(len(x), -1), y, classes, growth)
        settings["forest_leaves"] = int(np.clip(len(data.labelled), 2, 4096))
    # Narrow rows converge long before the time is up, and so does a network that only shares a
    # vote. `train` cuts this down to what fits.
    steps = steps_per_epoch(len(data.x), config)
    is_long = x[0].size > WIDE and not settings.get("forest_share")
    wanted = max(100 * steps, 600) if is_long else np.clip(30 * steps, 300, 5000)
    return settings | {"epochs": math.ceil(growth * wanted / steps)}


def _for_pictures(x: np.ndarray, y: np.ndarray, classes: int, growth: float) -> dict[str, Any]:
    best, *others = (Trial(kind, x, y, classes) for kind in features.DESCRIPTIONS)
    for trial in others:
        best = trial if committee.advantage(trial.wrong, best.wrong) > 3 else best
    error = float(best.wrong.mean()) if best.wrong.size else 0.0
    chance = 1 - 1 / classes
    trust = round(float(np.clip((0.6 - error / chance) / 0.2, 0, 1)), 2)

    keeps_class = _class_keeping(best, x)
    flip = keeps_class(x[:, :, ::-1]) > 0.95
    strengths = (s for s in (0.8, 0.4, 0.2) if keeps_class(warp(x, s, Noise.at(0)).numpy()) > 0.9)
    strength = next(strengths, 0.0)
    tested = f"got {error:.0%} of hidden labels wrong" if best.wrong.size else "could not be tested"
    convolutions = max(math.ceil(math.log2(min(x.shape[1:3]) / 8)), 1) + 1  # halving down to 8
    reasons = [
        f"A graph of {best.kind.replace('-', ' ')} {tested}, so its guesses get weight {trust:g}.",
        f"A convolutional network learns from pictures warped at strength {strength:g}"
        + (" and mirrored, which keeps" if flip else "; mirroring would change")
        + " their class.",
    ]
    return {
        "graph": best.kind,
        "trust": trust,
        "labelled_batch": 16 if trust == 1 else 64,
        "filters": [8 * round(2 * n * growth**0.25) for n in range(1, convolutions + 1)],
        "widths": [128],
        "learning_rate": 0.01,
        "noise": round(min(0.2, 0.65 * float(x.std())), 3),
        "warm_steps": 800,  # before convolutions predict as well as the guesses
        "confidence": 0.9,
        "balance": 2.0,
        "anchor": 0.5 if error > 0.12 else 0.0,  # where classes overlap, their boundaries drift
        "warp": strength,
        "flip": flip,
        "reasons": reasons,
    }


def _against_attacks(x: np.ndarray, reasons: list[str]) -> dict[str, Any]:
    if np.mean(np.square(x - (x > 0.5))) < GREY * x.var():
        reason = "The pictures are nearly black and white, so a threshold blunts attacks."
        return {"contrast": 50.0, "noise": 0.05, "reasons": [*reasons, reason]}
    # With half this noise and no threshold, a network learned to defeat only its own one step.
    return {"noise": 0.2}


def _class_keeping(trial: Trial, x: np.ndarray) -> Callable[..., float]:
    """How often a changed row's nearest other row has its class, against an unchanged row's."""
    search = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(trial.points)
    guessed = trial.guesses.argmax(axis=1)

    def agreement(rows: np.ndarray) -> float:
        first, second = search.kneighbors(trial.embed(rows), return_distance=False).T
        nearest = np.where(first == np.arange(len(rows)), second, first)
        return float(np.mean(guessed[nearest] == guessed))

    unchanged = max(agreement(x), 1e-9)
    return lambda rows: agreement(rows) / unchanged


def _for_features(
    config: Config, x: np.ndarray, y: np.ndarray, classes: int, growth: float
) -> dict[str, Any]:
    voting = _voting(x, y, classes, config.seed)
    near, wide = neighbour_distance(x), x.shape[1] > WIDE
    settings: dict[str, Any] = {"components": COMPONENTS if wide else 0, "widths": [256, 128]}
    if "forest_share" in voting:
        # Distance is in doubt, so the network takes smaller steps and stays near its guesses.
        settings |= {"epsilon_0": near / 8, "anchor": 0.5, "temperature": 0.5}
    elif wide:
        settings |= {"epsilon_0": near / 5.5, "balance": 2.0, "widths": [500, 250]}
        if len(x) == ROWS:
            settings |= {"unlabelled_batch": 256, "learning_rate": 0.012}
        if flows.suit(config.over(settings), x.shape[1]):
            settings |= {"flow": 1.2, "confidence": 0.9}
            voting["reasons"].append("It also learns from rows changed as their neighbours differ.")
    else:
        settings |= {"epsilon_0": near / 4, "balance": 2.0}
    settings["epsilon_0"] = float(f"{settings['epsilon_0']:.3g}")
    settings["widths"] = [round(width * growth**0.25) for width in settings["widths"]]
    return settings | voting


def _voting(x: np.ndarray, y: np.ndarray, classes: int, seed: int) -> dict[str, Any]:
    """Which learners share the vote with the network, and why."""
    trial = Trial("values", x, y, classes)
    known, labels = x[y != UNLABELLED], y[y != UNLABELLED]

    def labels_alone(hidden: np.ndarray) -> np.ndarray:
        taught = known[~hidden], labels[~hidden], classes
        return committee.Committee(*taught, max(len(known), 2), seed, trees=80).votes(known[hidden])

    forest, linear = committee.held_out(labels, labels_alone).transpose(1, 0, 2)
    wrong = [committee.mistakes(votes, labels) for votes in (forest, linear)]
    tested = "With one label for each class, no learner could be tested."
    if trial.wrong.size:
        tested = (
            f"On hidden labels, a neighbour graph erred on {trial.wrong.mean():.0%}, a forest on "
            f"{wrong[0].mean():.0%} and a linear model on {wrong[1].mean():.0%}."
        )
    lead = min(committee.advantage(trial.wrong, other) for other in wrong)
    if lead > 2:
        verdict = "Distance clearly tells the classes apart, so a network decides alone."
        return {"reasons": [tested, verdict]}
    # A handful of labels cannot show a lead, but the rows can show gaps between their classes.
    is_moot = len(labels) < FEW_LABELS and lead >= 0
    if is_moot and graph.cut(trial.weights, trial.guesses) < GAP * classes:
        verdict = "Gaps in the graph part the classes, so a network learns its guesses closely."
        return {"warm_start": 1.0, "anchor": 1.0, "reasons": [tested, verdict]}
    shares = committee.shares(np.stack([forest, linear, trial.votes]), labels)
    forest_share, linear_share = (np.floor(shares[:2] * 99) / 100).tolist()  # never quite all
    verdict = (
        f"So the forest gets {forest_share:.0%} of the vote, the linear model {linear_share:.0%}, "
        "and a network that learns from all rows the rest."
    )
    shared = {"forest_share": forest_share, "linear_share": linear_share}
    return shared | {"reasons": [tested, verdict]}
