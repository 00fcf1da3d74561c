"""Data, settings and models that are small enough to train eagerly."""

import keras
import numpy as np
import tensorflow as tf

from tf_ssl import models
from tf_ssl.data.batches import Batch
from tf_ssl.settings.config import Config

CLASSES = 3


def pictures(rows=24, shape=(8, 8, 1), seed=0):
    """Bytes with a bright row that gives the class away. The second half is unlabelled."""
    x = np.random.default_rng(seed).integers(0, 128, (rows, *shape), dtype=np.uint8)
    y = np.arange(rows) % CLASSES
    x[np.arange(rows), y] += 127
    return x, np.where(np.arange(rows) < rows // 2, y, -1)


def settings(model="ladder", **changes):
    """Two eager steps an epoch on `pictures()`, for any model."""
    small = {"widths": [8], "epochs": 2, "labelled_batch": 6, "unlabelled_batch": 12}
    read = Config(model=model).names()
    small = {name: value for name, value in small.items() if name in read}
    return {"model": model, "compiled": False} | small | changes


def network(model="ladder", shape=(6,), **changes):
    return models.create(model, shape, CLASSES, **{"widths": [7, 5], "compiled": False} | changes)


def batch(shape=(6,), seed=0):
    rng = np.random.default_rng(seed)
    labelled, unlabelled = (rng.random((rows, *shape), dtype=np.float32) for rows in (6, 8))
    parts = labelled, np.arange(6, dtype=np.int32) % CLASSES, unlabelled, np.arange(8, dtype="i4")
    return Batch(*map(tf.constant, parts))


def scramble(layer, seed=0):
    """Moves every weight off its start, where zeros and ones would hide a wrong formula."""
    rng = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(weight.numpy() + rng.normal(0, 0.3, weight.shape))
    return layer


def same_weights(first, second):
    pairs = zip(first.get_weights(), second.get_weights(), strict=True)
    return all(np.array_equal(a, b) for a, b in pairs)


class Interrupt(keras.callbacks.Callback):
    """Ctrl-C, one step into the epoch after the first `epochs`."""

    def __init__(self, epochs=1):
        super().__init__()
        self.epochs = epochs

    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch

    def on_train_batch_end(self, batch, logs=None):
        if self.epoch == self.epochs:
            raise KeyboardInterrupt


class Watch(keras.callbacks.Callback):
    """Keeps the model that was trained, and the epochs that it ran."""

    def __init__(self):
        super().__init__()
        self.epochs = []

    def on_epoch_begin(self, epoch, logs=None):
        self.epochs.append(epoch)
