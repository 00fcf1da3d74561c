"""A small convolutional classifier, trained on all of a data set's labels, that scores samples."""

import math
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from keras import layers
from scipy.special import softmax

from tf_ssl.data import batches, scaling, sources
from tf_ssl.data.dataset import Dataset
from tf_ssl.errors import InputError, refusing
from tf_ssl.files import written_whole
from tf_ssl.settings.config import Config
from tf_ssl.training.run import in_batches

BATCH, PASSES, FEWEST_STEPS, MOST_STEPS = 128, 5, 200, 2500
FEATURES = 128


class Verdict(NamedTuple):
    features: np.ndarray  # (rows, FEATURES), from the last hidden layer
    p: np.ndarray  # (rows, classes)

    @property
    def labels(self) -> np.ndarray:
        return self.p.argmax(axis=1)


def verdict(judge: keras.Model, pictures: np.ndarray) -> Verdict:
    """On pictures in [0, 1]."""
    features = in_batches(judge.get_layer("features"), pictures)
    logits = judge.get_layer("logits")(features).numpy()
    return Verdict(features.astype("float64"), softmax(logits.astype("float64"), axis=1))


def train(data: Dataset) -> keras.Model:
    """Pictures in [0, 1] -> logits. It depends on the data alone, not on any run's seed."""
    sources.require_classes(data)

    def start(seed: int) -> dict[str, keras.Initializer]:
        return {"kernel_initializer": keras.initializers.HeUniform(seed)}

    hidden = [
        layers.Conv2D(16, 5, 2, "same", activation="relu", **start(1)),
        layers.Conv2D(32, 3, 2, "same", activation="relu", **start(2)),
        layers.Flatten(),
        layers.Dense(FEATURES, "relu", **start(3)),
    ]
    top = layers.Dense(len(data.schema.classes), name="logits", **start(4))
    features = keras.Sequential([keras.Input(data.schema.shape), *hidden], name="features")
    judge = keras.Sequential([keras.Input(data.schema.shape), features, top], name="judge")

    steps = min(max(PASSES * math.ceil(len(data.labelled) / BATCH), FEWEST_STEPS), MOST_STEPS)
    stream = batches.batches(data.x, data.y, Config(labelled_batch=BATCH, unlabelled_batch=2))
    learner = keras.Sequential([scaling.fit(data), judge])
    learner.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.004, steps)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    pairs = stream.map(lambda batch: (batch.labelled, batch.labels))
    learner.fit(pairs, steps_per_epoch=steps, shuffle=False, verbose=0)
    return judge


def load_or_train(path: Path, data: Dataset) -> keras.Model:
    """The judge at `path`, which is trained and saved there if there is none."""
    if path.suffix != ".keras":
        raise InputError(f"Cannot keep a judge in {path}. Give a name that ends in .keras.")
    if not path.exists():
        judge = train(data)
        path.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(path) as partial:
            judge.save(partial)
    with refusing(f"{path} is not a judge", "Give another name, to train one"):
        judge = keras.saving.load_model(path)
        found = (judge.get_layer("features").input_shape[1:], judge.get_layer("logits").units)
    if found != (data.schema.shape, len(data.schema.classes)):
        raise InputError(f"{path} judges other data. Give another name, to train one.")
    return judge
