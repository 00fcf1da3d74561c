"""A first guess at every row's class, from the labels and a neighbour graph."""

import numpy as np
from scipy import sparse, special, stats

from tf_ssl.data.dataset import UNLABELLED
from tf_ssl.recipe import committee, graph

NEIGHBOURS = 10
MAX_ROWS = 100_000  # in the graph


def graph_rows(y: np.ndarray, limit: int) -> np.ndarray:
    """Positions of at most `limit` rows, of which up to half are kept for labelled ones."""
    order = np.random.default_rng(0).permutation(len(y))
    labelled = order[y[order] != UNLABELLED][: limit // 2]
    return np.sort(np.concatenate([labelled, order[~np.isin(order, labelled)]])[:limit])


def connect(points: np.ndarray) -> sparse.csr_array:
    return graph.affinities(*graph.neighbours(points, min(NEIGHBOURS, len(points) - 1)))


def guess(weights: sparse.csr_array, y: np.ndarray, classes: int) -> np.ndarray:
    """(rows, classes) probabilities, at the class shares that suit the labels and the graph."""
    known = y[:, None] == np.arange(classes)
    counts = known.sum(axis=0)
    present = counts > 0
    known, counts = known[:, present], counts[present]
    sources = known / counts  # each class pushes as hard as any other
    scores = graph.spread(weights, sources - sources.mean(axis=1, keepdims=True))
    lead = np.abs(scores - np.median(scores, axis=1, keepdims=True)).max(axis=1)
    free = special.softmax(scores / (0.1 * np.median(lead) + 1e-12), axis=1).astype("f") + 1e-12

    # People often label a few of each class however rare it is, so even counts say little about
    # the true shares. The cut decides then; only a far better cut overrules uneven counts.
    looks_even = len(counts) < 2 or stats.chisquare(counts).pvalue > 0.01
    options = [(with_shares(free, counts), 1.0), (free, 1.0 if looks_even else 2.0)]
    if looks_even:
        options.append((with_shares(free, np.ones(len(counts))), 1.0))
    best, _ = min(options, key=lambda option: graph.cut(weights, option[0]) * option[1])

    guesses = np.zeros((len(y), classes), "float32")
    guesses[:, present] = np.where(known.any(axis=1, keepdims=True), known, best)
    return guesses


def with_shares(p: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Probabilities reweighted by class until their mean is in proportion to `shares`."""
    weights = np.ones(len(shares), "float32")
    for _ in range(50):
        weights = (shares / ((1 / (p @ weights)) @ p)).astype("float32")
        weights /= weights.max()
    return p * weights / (p @ weights)[:, None]


def held_out(weights: sparse.csr_array, y: np.ndarray, classes: int) -> np.ndarray:
    """The guess for each labelled row when its own label is hidden."""
    labelled = np.flatnonzero(y != UNLABELLED)

    def without(hidden: np.ndarray) -> np.ndarray:
        rest = y.copy()
        rest[labelled[hidden]] = UNLABELLED
        return guess(weights, rest, classes)[labelled[hidden]]

    return committee.held_out(y[labelled], without)
