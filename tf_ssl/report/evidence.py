"""Predictions for labelled rows that the predicting model never trained on."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from tf_ssl.data.dataset import UNLABELLED, Dataset, Rows
from tf_ssl.report import views
from tf_ssl.settings.config import Config
from tf_ssl.training import copies
from tf_ssl.training.run import Run, in_batches

FEWEST_ROWS = 20  # on fewer, a 95% interval is some 40 points wide
ENOUGH_ROWS, MOST_ROWS = 500, 5000  # to hold out at once
FOLDS = 3
FEWEST_STEPS = 300  # that a copy's schedule is shortened to

Source = Literal["test", "validation", "hidden", "held out", "folds"]


@dataclass(frozen=True)
class Evidence:
    source: Source
    y: np.ndarray  # (rows,) the true classes
    p: np.ndarray  # (rows, classes)
    labels_alone: dict[str, np.ndarray]  # each baseline's classes, from the same labels
    epochs: int  # of the model or models that gave p

    @property
    def right(self) -> np.ndarray:
        return self.p.argmax(axis=1) == self.y


def gather(
    run: Run, given: Config, data: Dataset, truth: np.ndarray, say: Callable[[str], None]
) -> Evidence | None:
    """From the best rows at hand, or None with too few. `truth` is y with its hidden labels."""
    held_out: dict[Source, Rows | None] = {"test": data.test, "validation": data.validation}
    for source, rows in held_out.items():
        if rows and len(rows.y) >= FEWEST_ROWS:
            alone = _labels_alone(run, data, data.labelled, rows.x)
            return Evidence(source, rows.y, run.probabilities(rows.x), alone, run.config.epochs)

    source, folds = plan(data.y, truth, run.config.seed)
    if not folds:
        return None
    # The copies share one run's steps between them, so that the wait at most about doubles.
    epochs, steps = run.config.epochs, run.metrics["steps"]
    epochs = math.ceil(epochs * min(1, max(1 / len(folds), FEWEST_STEPS / max(steps, 1))))
    who = "a copy that leaves" if len(folds) == 1 else f"{len(folds)} copies that each leave"
    say(f"Estimating accuracy with {who} out {len(folds[0]):,} rows.")
    trained = copies.without(folds, given.replace(epochs=epochs, strategy="single"), data)
    p = [in_batches(copy, data.x[fold]) for copy, fold in zip(trained, folds, strict=True)]
    each = [_labels_alone(run, data, np.setdiff1d(data.labelled, f), data.x[f]) for f in folds]
    alone = {name: np.concatenate([answers[name] for answers in each]) for name in each[0]}
    return Evidence(source, truth[np.concatenate(folds)], np.concatenate(p), alone, epochs)


def plan(y: np.ndarray, truth: np.ndarray, seed: int) -> tuple[Source, list[np.ndarray]]:
    """The rows that each copy leaves out. Every copy keeps a label of every class."""
    hidden = np.flatnonzero((y == UNLABELLED) & (truth != UNLABELLED))
    hidden = views.some(hidden, min(len(y) // 5, MOST_ROWS), seed)
    labelled = np.random.default_rng([seed, 4]).permutation(np.flatnonzero(y != UNLABELLED))
    labelled = labelled[np.bincount(y[labelled])[y[labelled]] > 1]
    if len(hidden) >= max(FEWEST_ROWS, min(len(labelled), ENOUGH_ROWS)):
        return "hidden", [hidden]
    if len(labelled) < FEWEST_ROWS:
        return "folds", []
    labelled = labelled[: len(labelled) // FOLDS * FOLDS]  # equal folds can share a compiled step
    by_class = labelled[np.argsort(y[labelled], kind="stable")]  # dealt like cards, to stratify
    if len(labelled) >= FOLDS * ENOUGH_ROWS:
        stride = max(min(5, len(labelled) // ENOUGH_ROWS), math.ceil(len(labelled) / MOST_ROWS))
        return "held out", [by_class[::stride]]
    return "folds", [by_class[start::FOLDS] for start in range(FOLDS)]


def _labels_alone(
    run: Run, data: Dataset, known: np.ndarray, x: np.ndarray
) -> dict[str, np.ndarray]:
    """What two quick, standard classifiers make of `x`, if they learn from the rows `known`."""
    if len(data.labelled) == len(data.y):  # with every row labelled, there is nothing to compare
        return {}
    baselines = {
        "Logistic regression": LogisticRegression(max_iter=200),
        "Extra-trees forest": ExtraTreesClassifier(random_state=run.config.seed, n_jobs=-1),
    }
    inputs, x = views.scaled(run, data.x[known]), views.scaled(run, x)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")  # few labels are usual
        return {
            name: model.fit(inputs, data.y[known]).predict(x) for name, model in baselines.items()
        }
