"""Predictions for labelled rows that the predicting model never trained on."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from tf_ssl.data.dataset import UNLABELLED, Dataset, Rows
from tf_ssl.report import views
from tf_ssl.settings.config import Config
from tf_ssl.training import folder
from tf_ssl.training.run import Run
from tf_ssl.training.train import train

FEWEST_ROWS = 20  # on fewer, a 95% interval is some 40 points wide
ENOUGH_ROWS, MOST_ROWS = 500, 5000  # to hold out at once
FOLDS = 3
FEWEST_STEPS = 500  # that a copy's schedule is shortened to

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
    run: Run, data: Dataset, truth: np.ndarray, say: Callable[[str], None]
) -> Evidence | None:
    """From the best rows at hand, or None with too few. `truth` is y with its hidden labels."""
    held_out: dict[Source, Rows | None] = {"test": data.test, "validation": data.validation}
    for source, rows in held_out.items():
        if rows and len(rows.y) >= FEWEST_ROWS:
            return _scored(source, run, data, rows)

    source, folds = plan(data.y, truth, run.config.seed)
    if not folds:
        return None
    # The copies share one run's steps between them, so that the wait at most about doubles.
    epochs, steps = run.config.epochs, run.metrics["steps"]
    epochs = math.ceil(epochs * min(1, max(1 / len(folds), FEWEST_STEPS / max(steps, 1))))
    config = _as_given(run).replace(epochs=epochs, labels=None, validation=0, strategy="single")
    parts = []
    for number, fold in enumerate(folds, start=1):
        say(
            f"Estimating accuracy with a copy that leaves out {len(fold):,} rows "
            f"({number} of {len(folds)})."
        )
        rest = Dataset(np.delete(data.x, fold, axis=0), np.delete(data.y, fold), data.schema)
        copy = train(config, rest, verbose=False)
        parts.append(_scored(source, copy, rest, Rows(data.x[fold], truth[fold])))
    return replace(
        parts[0],
        y=np.concatenate([part.y for part in parts]),
        p=np.concatenate([part.p for part in parts]),
        labels_alone={
            name: np.concatenate([part.labels_alone[name] for part in parts])
            for name in parts[0].labels_alone
        },
    )


def _as_given(run: Run) -> Config:
    """Without what was read off the data, so that the rows left out shape no choice."""
    if run.folder is None:
        return run.config
    _, record = folder.read_config(run.folder)
    settings = run.config.to_dict()
    return Config(**{name: settings[name] for name in ("model", *record["given"])})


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
    by_class = labelled[np.argsort(y[labelled], kind="stable")]  # dealt like cards, to stratify
    if len(labelled) >= FOLDS * ENOUGH_ROWS:
        stride = max(min(5, len(labelled) // ENOUGH_ROWS), math.ceil(len(labelled) / MOST_ROWS))
        return "held out", [by_class[::stride]]
    return "folds", [by_class[start::FOLDS] for start in range(FOLDS)]


def _scored(source: Source, run: Run, data: Dataset, rows: Rows) -> Evidence:
    p = run.probabilities(rows.x)
    return Evidence(source, rows.y, p, _labels_alone(run, data, rows.x), run.config.epochs)


def _labels_alone(run: Run, data: Dataset, x: np.ndarray) -> dict[str, np.ndarray]:
    """Two standard classifiers that train in moments. With every row labelled, there is no call."""
    known = data.labelled
    if len(known) == len(data.y):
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
