"""Where `auto`'s network starts from: the graph's guesses, mixed with the committee's votes."""

from collections.abc import Callable

import numpy as np

from tf_ssl.data.dataset import Dataset
from tf_ssl.recipe import features, guesses
from tf_ssl.recipe.committee import Committee
from tf_ssl.settings.config import Config

Map = Callable[[np.ndarray], np.ndarray]


def fitted_committee(config: Config, data: Dataset, scale: Map, classes: int) -> Committee:
    taught = data.labelled[guesses.graph_rows(data.y[data.labelled], 2**26 // data.x[0].size)]
    x = scale(data.x[taught]).reshape(len(taught), -1)
    return Committee(x, data.y[taught], classes, config.forest_leaves, config.seed)


def first_guesses(
    config: Config, data: Dataset, scale: Map, embed: Map, voters: Committee | None, classes: int
) -> np.ndarray:
    """(rows, classes). Unlabelled rows beyond the graph's limit get zeros, which is no guess."""
    rows = guesses.graph_rows(data.y, guesses.MAX_ROWS)

    def of_scaled(function: Map) -> np.ndarray:
        at_once = 2**21 // data.x[0].size + 1  # a few megabytes
        return features.in_chunks(lambda at: function(scale(data.x[at])), rows, at_once)

    guessed = np.zeros((len(data.x), classes), "float32")
    guessed[rows] = guesses.guess(guesses.connect(of_scaled(embed)), data.y[rows], classes)
    if voters:
        shares = np.array([config.forest_share, config.linear_share])
        guessed[rows] = (1 - shares.sum()) * guessed[rows] + shares @ of_scaled(voters.votes)
    guessed[data.labelled] = np.eye(classes)[data.y[data.labelled]]
    return guessed
