"""What the evidence shows, each figure with how far it can be trusted."""

from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from tf_ssl.report.evidence import Evidence

FEWEST_PER_CLASS = 5
CONFIDENCE_BANDS = (0.0, 0.5, 0.7, 0.9, 0.99)


class Share(NamedTuple):
    value: float
    low: float  # Wilson's 95% interval
    high: float
    rows: int


def share(hits: np.ndarray) -> Share:
    interval = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return Share(float(hits.mean()), interval.low, interval.high, len(hits))


class Comparison(NamedTuple):
    baselines: dict[str, Share]
    best: str
    wins: int  # rows that only the model gets right
    losses: int  # rows that only the best baseline does
    is_clear: bool  # by McNemar's exact test, at 5%


def compare(evidence: Evidence) -> Comparison | None:
    if not evidence.labels_alone:
        return None
    right = {name: classes == evidence.y for name, classes in evidence.labels_alone.items()}
    best = max(right, key=lambda name: right[name].sum())
    wins = int(np.sum(evidence.right & ~right[best]))
    losses = int(np.sum(~evidence.right & right[best]))
    is_clear = wins != losses and bool(binomtest(wins, wins + losses).pvalue < 0.05)
    baselines = {name: share(hits) for name, hits in right.items()}
    return Comparison(baselines, best, wins, losses, is_clear)


class Recall(NamedTuple):
    label: int
    found: Share
    mistaken_for: int  # its commonest wrong class
    mistakes: int  # of that kind


def recalls(evidence: Evidence) -> list[Recall]:
    """For each class that has rows, worst first."""
    predicted, classes = evidence.p.argmax(axis=1), evidence.p.shape[1]
    rows = []
    for label in np.unique(evidence.y).tolist():
        answers = predicted[evidence.y == label]
        wrong = np.bincount(answers[answers != label], minlength=classes)
        rows.append(Recall(label, share(answers == label), int(wrong.argmax()), int(wrong.max())))
    return sorted(rows, key=lambda row: (row.found.rows < FEWEST_PER_CLASS, row.found.value))


class Band(NamedTuple):
    start: float
    end: float
    claimed: float  # the mean confidence
    right: Share

    @property
    def excess(self) -> float:
        """How far the claim lies above or below the interval of the accuracy."""
        return self.claimed - float(np.clip(self.claimed, self.right.low, self.right.high))


def bands(evidence: Evidence, starts: tuple[float, ...] = CONFIDENCE_BANDS) -> list[Band]:
    """Accuracy by confidence, surest first."""
    confidence = evidence.p.max(axis=1)
    band = np.digitize(confidence, starts) - 1
    ends = (*starts[1:], 1.0)
    return [
        Band(starts[i], ends[i], confidence[band == i].mean(), share(evidence.right[band == i]))
        for i in np.unique(band)[::-1]
    ]
