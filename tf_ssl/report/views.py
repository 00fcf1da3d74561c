"""Rows as a stored classifier sees them: scaled, as learned features, and as probabilities."""

import math
from typing import NamedTuple

import keras
import numpy as np
from scipy.special import softmax

from tf_ssl.training.run import Run, finite, in_batches


class View(NamedTuple):
    positions: np.ndarray  # (rows,) in the training data
    scaled: np.ndarray  # (rows, inputs)
    features: np.ndarray  # (rows, features)
    p: np.ndarray  # (rows, classes)


def scaled(run: Run, x: np.ndarray) -> np.ndarray:
    values = in_batches(run.model.get_layer("scaling"), x)
    return values.reshape(len(x), math.prod(values.shape[1:]))


def view(run: Run, x: np.ndarray, positions: np.ndarray) -> View:
    """The features are the input of the network's last Dense layer, or else its logits."""
    network, classes = run.model.get_layer("network"), len(run.schema.classes)
    dense = [layer for layer in network.layers if isinstance(layer, keras.layers.Dense)]
    logits = network.outputs[0]
    features = keras.layers.Flatten()(dense[-1].input if dense else logits)
    both = keras.Model(network.inputs[0], keras.layers.Concatenate()([logits, features]))
    inputs = scaled(run, x[positions])
    outputs = in_batches(both, inputs.reshape(-1, *both.input_shape[1:]))
    p = finite(softmax(outputs[:, :classes], axis=1), positions.tolist())
    return View(positions, inputs, outputs[:, classes:], p)


def some(positions: np.ndarray, count: int, seed: int) -> np.ndarray:
    """At most `count` of them, in order."""
    return np.sort(np.random.default_rng([seed, 3]).permutation(positions)[:count])
