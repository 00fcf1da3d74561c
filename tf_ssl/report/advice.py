"""Where a user's time goes furthest: rows to label, and labels to check."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from tf_ssl.report.views import View

CANDIDATES = 2500  # their similarities are a square matrix
NEIGHBOURS = 10


def label_next(pool: View, labelled: View, count: int) -> np.ndarray:
    """Places in `pool`, best first, so that any first few of them are a good choice too.

    Each pick most raises the sum, over uncertain rows, of uncertainty times similarity to the
    nearest row that has or will have a label. It thus stands for many doubtful rows, and for
    others than the earlier picks do.
    """
    if not len(pool.p):
        return np.zeros(0, int)
    second, first = np.partition(pool.p, -2, axis=1)[:, -2:].T
    uncertainty = 1 - (first - second) + 1e-6
    places = np.argsort(-uncertainty, kind="stable")[:CANDIDATES]
    x, weight = pool.scaled[places], uncertainty[places]
    squared = euclidean_distances(x, squared=True)
    # The kernel reaches about as far as one pick's share of the candidates.
    reach = np.median(np.quantile(squared[:500], min(1, 1 / count + 1 / len(x)), axis=1)) or 1.0
    similarity = np.exp(-squared / reach)
    covered = np.exp(-euclidean_distances(x, labelled.scaled, squared=True).min(axis=1) / reach)

    gains = weight @ np.maximum(similarity - covered[:, None], 0)
    picks = []
    for _ in range(min(count, len(x))):
        picks.append(pick := int(gains.argmax()))
        nearer = similarity[pick] > covered
        old, new = covered[nearer, None], similarity[pick, nearer, None]
        gains -= weight[nearer] @ (np.clip(similarity[nearer], old, new) - old)
        covered[nearer], gains[pick] = new[:, 0], -np.inf
    return places[picks]


class Suspect(NamedTuple):
    position: int
    label: int
    likelier: int
    support: float  # for the likelier class
    own_support: float


def suspects(pool: View, labelled: View, y: np.ndarray, seed: int) -> list[Suspect]:
    """Labels that two judges both dispute, likeliest first. `y` holds `labelled`'s labels.

    The model has memorised every label, so it cannot judge them. One judge is a forest's trees
    that did not see the row; the other is the model's view of the rows nearest to it.
    """
    classes = labelled.p.shape[1]
    forest = ExtraTreesClassifier(bootstrap=True, oob_score=True, random_state=seed, n_jobs=-1)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about few rows
        forest.fit(labelled.scaled, y)
    trees = np.zeros((len(y), classes))
    trees[:, forest.classes_] = forest.oob_decision_function_

    x = np.concatenate([labelled.scaled, pool.scaled])
    votes = np.concatenate([np.eye(classes)[y], pool.p])
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(x)), algorithm="brute").fit(x)
    nearest = search.kneighbors(labelled.scaled, return_distance=False)[:, 1:]  # 0 is the row
    neighbours = votes[nearest].mean(axis=1)

    support, rows = (trees + neighbours) / 2, np.arange(len(y))
    likelier = support.argmax(axis=1)
    theirs, own = support[rows, likelier], support[rows, y]
    disputed = (trees.argmax(axis=1) != y) & (neighbours.argmax(axis=1) != y)
    disputed &= theirs - own > 1 / 3
    disputed &= np.bincount(y)[y] > 2  # a class needs other labels to vouch for it
    return [
        Suspect(int(labelled.positions[i]), int(y[i]), int(likelier[i]), theirs[i], own[i])
        for i in sorted(np.flatnonzero(disputed), key=lambda i: own[i] - theirs[i])
    ]
