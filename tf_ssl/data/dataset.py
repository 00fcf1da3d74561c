"""What every source is read into."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tf_ssl.data.schema import Schema

UNLABELLED = -1


class Part(NamedTuple):
    """Rows and their labels as a source holds them."""

    x: Any
    labels: Any = None


class Rows(NamedTuple):
    x: np.ndarray
    y: np.ndarray

    def error(self, predicted: np.ndarray) -> float:
        """The share of wrong classes, in percent."""
        return round(100 * float(np.mean(predicted != self.y)), 4)


@dataclass(frozen=True)
class Dataset:
    """Training rows in input order, and the held-out rows that come with them."""

    x: np.ndarray  # (rows, *schema.shape), as the saved model takes them
    y: np.ndarray  # (rows,) int32 indices into schema.classes, or UNLABELLED
    schema: Schema
    test: Rows | None = None
    validation: Rows | None = None
    name: str | None = None  # set for a TensorFlow Datasets set only
    notes: tuple[str, ...] = ()  # what the reader left out, and why
    names: tuple[str, ...] = ()  # of the rows, where they are picture files
    origin: np.ndarray | None = None  # (rows,) once split: where each row stood before

    @property
    def row_names(self) -> Sequence[int | str]:
        return self.names or range(len(self.x))

    @property
    def labelled(self) -> np.ndarray:
        """Indices of the rows that have a label."""
        return np.flatnonzero(self.y != UNLABELLED)

    def sample(self, count: int) -> np.ndarray:
        """At most `count` of the rows, always the same ones."""
        return self.x[np.sort(np.random.default_rng(0).permutation(len(self.x))[:count])]

    def fingerprint(self) -> str:
        """Changes whenever the rows, their labels or their meaning do."""
        return self._digest

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self.schema.to_dict()).encode())
        for array in (self.x, self.y, *(self.test or ()), *(self.validation or ())):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]
