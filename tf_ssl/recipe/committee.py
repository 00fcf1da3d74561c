"""The learners that use labels alone, and how far to trust them against the graph."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import special
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from tf_ssl.layers.forest import DEPTH, TREES

FOLDS = 5


class Committee:
    """Two forests with `trees` between them, and a logistic regression, fitted to flat rows."""

    def __init__(
        self, x: np.ndarray, y: np.ndarray, classes: int, leaves: int, seed: int, trees: int = TREES
    ) -> None:
        limits = {"max_depth": DEPTH, "max_leaf_nodes": leaves, "random_state": seed}
        # Extra trees are the more accurate, and a random forest minds useless columns less.
        kinds = (ExtraTreesClassifier, RandomForestClassifier)
        self.forests = [kind(trees // 2, **limits).fit(x, y) for kind in kinds]
        self.kernel, self.bias = linear(x, y, classes)

    def votes(self, x: np.ndarray) -> np.ndarray:
        """(rows, 2, classes): the forests' probabilities, and the regression's."""
        x = x.reshape(len(x), -1)
        votes = np.zeros((len(x), 2, len(self.bias)), "float32")
        for forest in self.forests:
            votes[:, 0, forest.classes_] += forest.predict_proba(x) / 2
        votes[:, 1] = special.softmax(x @ self.kernel + self.bias, axis=1)
        return votes


def linear(x: np.ndarray, y: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A logistic regression's kernel and bias. Classes with no label get no probability."""
    kernel, bias = np.zeros((x.shape[1], classes), "float32"), np.full(classes, -1e4, "float32")
    present = np.unique(y)
    bias[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression().fit(x, y)
        scored = present[-len(fitted.coef_) :]  # of two classes, only the second is scored
        kernel[:, scored], bias[scored] = fitted.coef_.T, fitted.intercept_
    return kernel, bias


def held_out(y: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each labelled row's result from `predict(hidden)`, with that row in the mask `hidden`."""
    fold = np.argsort(np.argsort(y, kind="stable")) % FOLDS  # even within each class
    results = np.concatenate([predict(fold == number) for number in np.unique(fold)])
    return results[np.argsort(np.argsort(fold, kind="stable"))]


def mistakes(votes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which held-out votes are wrong, leaving out any class that loses its only label to them."""
    return (votes.argmax(axis=1) != y)[np.bincount(y)[y] > 1]


def advantage(wrong: np.ndarray, other_wrong: np.ndarray) -> float:
    """In standard errors, from the rows where just one of the two errs (McNemar)."""
    return float((other_wrong.sum() - wrong.sum()) / np.sqrt(max(np.sum(wrong != other_wrong), 1)))


def shares(votes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weights for the forest's, the linear and the graph's held-out (3, rows, classes) votes.

    The best mixture on a hundred rows is mostly luck, so this averages over all mixtures by how
    well each did, with a prior in the forest's favour.
    """
    mixtures = np.array([(a, b, 10 - a - b) for a in range(11) for b in range(11 - a)]) / 10
    errors = np.array([np.sum(np.tensordot(w, votes, 1).argmax(axis=1) != y) for w in mixtures])
    belief = np.exp(-0.5 * (errors - errors.min())) * (mixtures[:, 0] + 0.1)
    return belief @ mixtures / belief.sum()
