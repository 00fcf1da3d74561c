"""A neighbour graph over the rows, and labels spread along it."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.cluster import MiniBatchKMeans
from sklearn.neighbors import NearestNeighbors

CELL_ROWS = 200
CELLS_SEARCHED = 4
EXACT_ROWS = 8000


def neighbours(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and positions of, each row's nearest other rows: both (rows, count)."""
    rows = len(points)
    if rows <= EXACT_ROWS:
        return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points).kneighbors()
    # Each row lives in one cell, and is a candidate in its few nearest cells.
    cells = MiniBatchKMeans(rows // CELL_ROWS, init="random", n_init=1, max_iter=3, random_state=0)
    centres = NearestNeighbors(algorithm="brute").fit(cells.fit(points).cluster_centers_)
    near = centres.kneighbors(points, CELLS_SEARCHED, return_distance=False)
    distances, positions = np.empty((rows, count)), np.empty((rows, count), int)
    for cell in np.unique(near[:, 0]):
        inside, candidates = np.flatnonzero(near[:, 0] == cell), np.flatnonzero(near == cell)
        candidates = candidates // CELLS_SEARCHED if len(candidates) > count else np.arange(rows)
        candidates = candidates[:: len(candidates) // EXACT_ROWS + 1]  # a heap of equal rows
        search = NearestNeighbors(algorithm="brute").fit(points[candidates])
        found, places = search.kneighbors(points[inside], count + 1)
        distances[inside], positions[inside] = found[:, 1:], candidates[places[:, 1:]]
    return distances, positions


def affinities(distances: np.ndarray, positions: np.ndarray) -> sparse.csr_array:
    """Symmetric Gaussian weights, each row's width set by its furthest neighbour."""
    rows, count = positions.shape
    weights = np.exp(-4 * (distances / np.maximum(distances[:, -1:], 1e-9)) ** 2)
    starts = np.arange(0, rows * count + 1, count)
    directed = sparse.csr_array((weights.ravel(), positions.ravel(), starts), shape=(rows, rows))
    return ((directed + directed.T) / 2).astype("float32")


def spread(weights: sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """Poisson learning (Calder et al., 2020): solves Laplacian · scores = sources, by column.

    Unlike label spreading, it does not flatten out when there are very few labels.
    """
    degrees = weights.sum(axis=1)
    sources = sources - np.outer(degrees, sources.sum(axis=0) / degrees.sum())
    scale = sparse.diags_array(degrees**-0.5)
    # The small ridge keeps a part of the graph that is cut off from the rest solvable.
    laplacian = ((1 + 1e-4) * sparse.eye_array(len(degrees)) - scale @ weights @ scale).astype("f")
    system = LinearOperator(
        (sources.size,) * 2, lambda v: (laplacian @ v.reshape(sources.shape)).ravel(), dtype="f"
    )
    solution, _ = cg(system, (scale @ sources).astype("f").ravel(), rtol=0.01, maxiter=100)
    return scale @ solution.reshape(sources.shape)


def cut(weights: sparse.csr_array, guesses: np.ndarray) -> float:
    """The normalised cut of the likeliest classes: low where they follow the clusters."""
    members = np.eye(guesses.shape[1], dtype="f")[guesses.argmax(axis=1)]
    volumes = np.maximum(weights.sum(axis=1) @ members, 1e-9)
    return float(np.sum(1 - ((weights @ members) * members).sum(axis=0) / volumes))
