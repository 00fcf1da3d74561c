"""A scikit-learn forest as stock Keras layers, so that it saves and exports like a network."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

TREES = 200
DEPTH = 24


def forest(features: int, classes: int, leaves: int) -> keras.Model:
    """Maps rows to each class's share of the trees' votes, once `plant` has filled it."""
    size = 2 * leaves
    # A node is (feature, threshold, left, right, class). A leaf's children are itself.
    nodes = keras.layers.Embedding(TREES * size, 5, "zeros", trainable=False, name="nodes")
    rows = keras.Input((features,))
    at = ops.add(ops.zeros_like(rows[:, :1], "int32"), np.arange(TREES, dtype="int32") * size)
    for _ in range(min(DEPTH, leaves - 1)):
        node = nodes(at)  # (rows, TREES, 5)
        value = ops.take_along_axis(rows, ops.cast(node[..., 0], "int32"), axis=1)
        at = ops.cast(ops.where(value <= node[..., 1], node[..., 2], node[..., 3]), "int32")
    votes = ops.equal(nodes(at)[..., 4:], np.arange(classes, dtype="float32"))
    return keras.Model(rows, ops.mean(ops.cast(votes, "float32"), axis=1), name="forest")


def plant(model: keras.Model, fitted: Sequence[Any]) -> None:
    """Copy in the trees of scikit-learn forests that have TREES between them."""
    table = model.get_layer("nodes").embeddings
    nodes, size = np.zeros(table.shape, "float32"), table.shape[0] // TREES
    trees = [(tree.tree_, ensemble.classes_) for ensemble in fitted for tree in ensemble]
    for start, (tree, classes) in zip(range(0, len(nodes), size), trees, strict=True):
        own, is_leaf = np.arange(tree.node_count), tree.children_left < 0
        children = [np.where(is_leaf, own, c) for c in (tree.children_left, tree.children_right)]
        winner = classes[tree.value[:, 0].argmax(axis=1)]
        columns = [np.maximum(tree.feature, 0), tree.threshold, *np.add(children, start), winner]
        nodes[start + own] = np.stack(columns, axis=1)
    table.assign(nodes)
