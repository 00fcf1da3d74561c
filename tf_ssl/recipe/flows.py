"""The changes that turn rows into their neighbours, learned without labels.

These are transport operators (Culpepper and Olshausen, 2009): a few linear maps G_k such that
x′ − x ≈ Σ c_k [m, 1] G_k for every pair of neighbours, with midpoint m and coefficients c of its
own. On digits whose pixel order is hidden, they come out as shifts, bends and thicker strokes.
"""

import numpy as np

from tf_ssl.settings.config import Config

FLOWS = 10  # with twice as many, they change a row's class
MAX_WIDTH = 1024  # each flow is a square of this side
STEPS, PAIRS, RATE, RIDGE = 900, 256, 0.003, 0.02


def suit(config: Config, features: int) -> bool:
    return not config.filters and (config.components or features) <= MAX_WIDTH


def learn(x: np.ndarray, links: np.ndarray, seed: int) -> np.ndarray:
    """(FLOWS, width + 1, width) from rows x and the (2, pairs) positions of neighbours in it.

    They are scaled so that standard normal coefficients move a row as the pairs' own do.
    """
    rng, width = np.random.default_rng(seed), x.shape[1]
    size = np.float32(np.sqrt(np.square(x).sum(axis=1).mean()) or 1)  # the rate suits any units
    maps = rng.normal(0, 0.03 / np.sqrt(width), (width + 1, FLOWS * width)).astype("float32")
    momentum, power = np.zeros_like(maps), np.zeros_like(maps)
    for step in range(1, STEPS + 1):
        middles, c, missed = _explain(maps, x[rng.choice(links, PAIRS, axis=1)] / size)
        downhill = middles.T @ (c * missed[:, None]).reshape(PAIRS, -1)
        # Adam, with a rate that falls over the second half.
        momentum += 0.1 * (downhill - momentum)
        power += 0.01 * (np.square(downhill) - power)
        rate = RATE * min(1, 2 - 2 * step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        maps += rate * momentum / (np.sqrt(power) + 1e-12)

    c = _explain(maps, x[rng.choice(links, 10 * PAIRS, axis=1)] / size)[1][..., 0]
    _, spreads, axes = np.linalg.svd(c / np.sqrt(len(c)), full_matrices=False)
    maps[-1] *= size
    return np.einsum("lk,ikj->lij", spreads[:, None] * axes, maps.reshape(-1, FLOWS, width))


def _explain(maps: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's [m, 1], its best c by ridge regression, and what that leaves of x′ − x."""
    middles = np.pad(pairs.mean(axis=0), ((0, 0), (0, 1)), constant_values=1)
    change = pairs[1] - pairs[0]
    tangents = (middles @ maps).reshape(len(change), FLOWS, -1)
    gram = tangents @ tangents.transpose(0, 2, 1)  # (pairs, FLOWS, FLOWS)
    gram += RIDGE * gram.mean(axis=0).diagonal().mean() * np.eye(FLOWS, dtype="float32")
    c = np.linalg.solve(gram, tangents @ change[..., None])  # (pairs, FLOWS, 1)
    return middles, c, change - (c * tangents).sum(axis=1)
