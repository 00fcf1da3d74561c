"""`auto`'s choices: each assumption is tried on the labels at hand, on a sample of the rows."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from scipy import special
from sklearn.neighbors import NearestNeighbors

from tf_ssl.data.dataset import UNLABELLED, Dataset
from tf_ssl.layers.perturbations import warp
from tf_ssl.noise import Noise
from tf_ssl.recipe import committee, features, guesses
from tf_ssl.settings.config import Config
from tf_ssl.training.derive import for_ladder

SAMPLE_ROWS = 3000
COMPONENTS = 128


class Trial:
    """A graph over the sample, and how it does on labels hidden from it."""

    def __init__(self, kind: str, x: np.ndarray, y: np.ndarray, classes: int) -> None:
        self.kind, self.embed = kind, features.embedding(kind, x)
        self.points = self.embed(x)
        self.weights = guesses.connect(self.points)
        self.votes = guesses.held_out(self.weights, y, classes)
        self.wrong = self.votes.argmax(axis=1) != y[y != UNLABELLED]


def for_auto(config: Config, data: Dataset, scaling: keras.Model) -> dict[str, Any]:
    rows = guesses.graph_rows(data.y, SAMPLE_ROWS)
    x, y = scaling(data.x[rows].astype("float32")).numpy(), data.y[rows]
    classes, growth = len(data.schema.classes), max(config.minutes / 5, 1)
    as_pictures = x.ndim == 4 and min(x.shape[1:3]) >= 4 and not config.permutation_invariant
    if as_pictures:
        settings = _for_pictures(x, y, classes, growth)
    else:
        settings = _for_features(config, x.reshape(len(x), -1), y, classes, growth)
        scales = for_ladder(config, data, scaling)
        settings |= {"noise": scales["noise"], "epsilon_0": round(0.3 * scales["epsilon_0"], 3)}
        settings["forest_leaves"] = int(np.clip(len(data.labelled), 2, 4096))
    # Small sets converge long before the time is up. `train` cuts this down to what fits.
    steps = math.ceil(len(data.x) / config.unlabelled_batch)
    wanted = max(100 * steps, 600) if x[0].size > 256 else np.clip(30 * steps, 300, 5000)
    return settings | {"epochs": math.ceil(growth * wanted / steps)}


def _for_pictures(x: np.ndarray, y: np.ndarray, classes: int, growth: float) -> dict[str, Any]:
    best, *others = (Trial(kind, x, y, classes) for kind in features.DESCRIPTIONS)
    for trial in others:
        best = trial if committee.advantage(trial.wrong, best.wrong) > 3 else best
    error = float(best.wrong.mean())
    chance = 1 - 1 / classes
    trust = round(float(np.clip((0.6 - error / chance) / 0.2, 0, 1)), 2)

    keeps_class = _class_keeping(best, x, guesses.guess(best.weights, y, classes).argmax(axis=1))
    flip = keeps_class(x[:, :, ::-1]) > 0.95
    strengths = (s for s in (0.8, 0.4, 0.2) if keeps_class(warp(x, s, Noise.at(0)).numpy()) > 0.9)
    strength = next(strengths, 0.0)
    reasons = [
        f"A graph of {best.kind.replace('-', ' ')} got {error:.0%} of hidden labels wrong, "
        f"so its guesses get weight {trust:g}.",
        f"A convolutional network learns from pictures warped at strength {strength:g}"
        + (" and mirrored, which keeps" if flip else "; mirroring would change")
        + " their class.",
    ]
    return {
        "graph": best.kind,
        "trust": trust,
        "labelled_batch": 16 if trust == 1 else 64,
        "filters": [8 * round(n * growth**0.25) for n in (3, 6, 8, 12)],
        "widths": [128],
        "noise": round(min(0.1, 0.3 * float(x.std())), 3),
        "warp": strength,
        "flip": flip,
        "reasons": reasons,
    }


def _class_keeping(trial: Trial, x: np.ndarray, guessed: np.ndarray) -> Callable[..., float]:
    """How often a changed row's nearest other row has its class, against an unchanged row's."""
    search = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(trial.points)

    def agreement(rows: np.ndarray) -> float:
        first, second = search.kneighbors(trial.embed(rows), return_distance=False).T
        nearest = np.where(first == np.arange(len(rows)), second, first)
        return float(np.mean(guessed[nearest] == guessed))

    unchanged = max(agreement(x), 1e-9)
    return lambda rows: agreement(rows) / unchanged


def _for_features(
    config: Config, x: np.ndarray, y: np.ndarray, classes: int, growth: float
) -> dict[str, Any]:
    graph = Trial("values", x, y, classes)
    known, labels = x[y != UNLABELLED], y[y != UNLABELLED]

    def labels_alone(hidden: np.ndarray) -> np.ndarray:
        taught = known[~hidden], labels[~hidden]
        votes = np.zeros((hidden.sum(), 2, classes))
        for trees in committee.forests(*taught, max(len(known), 2), config.seed, trees=80):
            votes[:, 0, trees.classes_] += trees.predict_proba(known[hidden]) / 2
        kernel, bias = committee.linear(*taught, classes)
        votes[:, 1] = special.softmax(known[hidden] @ kernel + bias, axis=1)
        return votes

    forest, linear = committee.held_out(labels, labels_alone).transpose(1, 0, 2)
    wrong = [votes.argmax(axis=1) != labels for votes in (forest, linear)]
    reasons = [
        f"On hidden labels, a neighbour graph erred on {graph.wrong.mean():.0%}, a forest on "
        f"{wrong[0].mean():.0%} and a linear model on {wrong[1].mean():.0%}."
    ]
    if all(committee.advantage(graph.wrong, other) > 2 for other in wrong):
        shares = np.array([0.0, 0.0, 1.0])
        reasons.append("Distance clearly tells the classes apart, so a network decides alone.")
    else:
        shares = committee.shares(np.stack([forest, linear, graph.votes]), labels)
        shares[:2] = np.floor(shares[:2] * 99) / 100  # always leaving the network something
        reasons.append(
            f"So the forest gets {shares[0]:.0%} of the vote, the linear model {shares[1]:.0%}, "
            "and a network that learns from all rows the rest."
        )
    wide = x.shape[1] > 2 * COMPONENTS
    return {
        "temperature": 0.5,
        "components": COMPONENTS if wide else 0,
        "widths": [round(n * growth**0.25) for n in ((500, 250) if wide else (256, 128))],
        "forest_share": float(shares[0]),
        "linear_share": float(shares[1]),
        "reasons": reasons,
    }
