"""Where `auto`'s network starts from: what a graph and a committee learn without gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tf_ssl.data.dataset import Dataset
from tf_ssl.recipe import features, flows, guesses
from tf_ssl.recipe.committee import Committee
from tf_ssl.settings.config import Config

Map = Callable[[np.ndarray], np.ndarray]


@dataclass
class Start:
    config: Config
    data: Dataset
    scale: Map  # rows as read -> scaled rows

    def __post_init__(self) -> None:
        self.classes, self.size = len(self.data.schema.classes), self.data.x[0].size
        self.sample = self.scale(self.data.sample(min(10_000, 2**25 // self.size)))
        self.rows = guesses.graph_rows(self.data.y, guesses.MAX_ROWS)

    def components(self) -> list[np.ndarray]:
        """A kernel and a bias, padded with zeros if there are fewer rows than components."""
        count = self.config.components
        kernel, bias = features.components(self.sample.reshape(len(self.sample), -1), count)
        spare = count - len(bias)
        return [np.pad(kernel, ((0, 0), (0, spare))), np.pad(bias, (0, spare))]

    @cached_property
    def committee(self) -> Committee:
        config, data = self.config, self.data
        taught = data.labelled[guesses.graph_rows(data.y[data.labelled], 2**26 // self.size)]
        x = self.scale(data.x[taught]).reshape(len(taught), -1)
        return Committee(x, data.y[taught], self.classes, config.forest_leaves, config.seed)

    @cached_property
    def graph(self) -> sparse.csr_array:
        return guesses.connect(self._of_rows(features.embedding(self.config.graph, self.sample)))

    def guesses(self) -> np.ndarray:
        """(rows, classes). Unlabelled rows beyond the graph's limit get zeros, or no guess."""
        data, shares = self.data, np.array([self.config.forest_share, self.config.linear_share])
        mixed = (1 - shares.sum()) * guesses.guess(self.graph, data.y[self.rows], self.classes)
        if shares.any():
            mixed += shares @ self._of_rows(self.committee.votes)
        guessed = np.zeros((len(data.x), self.classes), "float32")
        guessed[self.rows] = mixed
        guessed[data.labelled] = np.eye(self.classes)[data.y[data.labelled]]
        return guessed

    def flows(self, front: Map) -> np.ndarray:
        """Among the network's inputs, which `front` gives for scaled rows."""
        return flows.learn(self._of_rows(front), np.array(self.graph.nonzero()), self.config.seed)

    def _of_rows(self, function: Map) -> np.ndarray:
        """Of the graph's rows, scaled a few megabytes at a time."""
        x, at_once = self.data.x, 2**21 // self.size + 1
        return features.in_chunks(lambda at: function(self.scale(x[at])), self.rows, at_once)
