"""A run's generator and encoder, as functions of arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tf_ssl.generation import abilities
from tf_ssl.layers.networks import draw_latents, given
from tf_ssl.noise import Noise
from tf_ssl.training.run import BATCH_VALUES, Run


class Sampler:
    """x is rows as read. Drawn rows are scaled, so pictures lie in [0, 1].

    y is from `one_hot`. Only a conditional model reads it, and leaving it out means "no class".
    """

    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.generator = run.models.get("generator", run.model)

    def one_hot(self, labels: ArrayLike) -> np.ndarray:
        """From positions in `schema.classes`; zeros for -1."""
        classes = np.arange(len(self.run.schema.classes))
        return np.equal.outer(labels, classes).astype("float32")

    def latents(self, count: int, seed: int = 0) -> np.ndarray:
        return draw_latents(self.config, count, Noise.at(seed)["samples"]).numpy()

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """A conditional model takes the classes in turn."""
        labels = np.arange(count) % max(len(self.run.schema.classes), 1)
        return self.decode(self.latents(count, seed), self.one_hot(labels))

    def decode(self, z: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        abilities.require(self.config, "draw samples")
        return self.apply(self.generator, z, y)

    def encode(self, x: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        """A VAE's μ, or the top code of an `sdae`."""
        abilities.require(self.config, "give features")
        return self.apply(self.run.models["encoder"], x, y)

    def apply(self, model: Callable[..., Any], x: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        """One of the run's networks, a batch at a time."""
        y = self.one_hot(np.full(len(x), -1)) if y is None else y
        size = max(1, BATCH_VALUES // int(np.prod(self.run.schema.shape)))
        parts = []
        for start in range(0, len(x), size):
            rows, classes = (a[start : start + size].astype("float32") for a in (x, y))
            parts.append(
                np.asarray(model(given(rows, classes if self.config.conditional else None)))
            )
        return np.concatenate(parts)
