"""Which labels a run may see. The draw depends on the seed and the data, never on the model."""

from dataclasses import replace

import numpy as np

from tf_ssl.data.dataset import UNLABELLED, Dataset, Rows
from tf_ssl.errors import InputError


def draw(y: np.ndarray, count: int, seed: int, balanced: bool) -> np.ndarray:
    """`count` labelled positions without replacement: equal per class, or in proportion.

    Every class gets one before any gets two, and a class that runs out gives what it has.
    """
    positions = np.random.default_rng(seed).permutation(np.flatnonzero(y != UNLABELLED))
    positions = positions[np.argsort(y[positions], kind="stable")]
    _, starts, sizes = np.unique(y[positions], return_index=True, return_counts=True)
    rank = np.arange(len(positions)) - np.repeat(starts, sizes)  # within its class
    # Sainte-Laguë apportionment; ties between classes fall by the seed.
    priority = rank if balanced else np.where(rank, (rank + 0.5) / np.repeat(sizes, sizes), 0)
    ties = np.random.default_rng([seed, 1]).random(len(positions))
    return np.sort(positions[np.lexsort((ties, priority))[:count]])


def split(data: Dataset, labels: int | None, validation: int, seed: int) -> Dataset:
    """Hide all but `labels` labels, and move `validation` other labelled rows out of training."""
    available, classes = len(data.labelled), len(np.unique(data.y[data.labelled]))
    if labels is not None and not classes <= labels <= available:
        raise InputError(
            f"Cannot keep {labels:,} labels: the data has {available:,}, in {classes} classes. "
            f"Set labels between {classes} and {available:,}."
        )
    kept = draw(data.y, labels or classes, seed, balanced=data.name is not None)
    if validation > available - len(kept):
        raise InputError(
            f"Cannot hold out {validation:,} validation rows: training needs {len(kept):,} of the "
            f"{available:,} labels. Set validation to at most {available - len(kept):,}."
        )
    spare = data.y.copy()
    spare[kept] = UNLABELLED
    y = data.y if labels is None else np.where(spare == UNLABELLED, data.y, UNLABELLED)
    if not validation:
        return replace(data, y=y, origin=np.arange(len(y)))
    held = np.random.default_rng([seed, 2]).choice(
        np.flatnonzero(spare != UNLABELLED), validation, replace=False
    )
    rest, scored = np.delete(np.arange(len(y)), held), Rows(data.x[held], data.y[held])
    return replace(data, x=data.x[rest], y=y[rest], validation=scored, names=(), origin=rest)
