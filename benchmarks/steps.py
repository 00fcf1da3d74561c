"""The sections that time a step against its floor."""

import math
from collections.abc import Callable
from typing import Any
from unittest import mock

import keras
import tensorflow as tf

from benchmarks import products
from benchmarks.floors import floor
from benchmarks.options import Figures, Options, Rows
from benchmarks.subjects import mnist, prepared, random_table
from benchmarks.timing import OURS, Race, turn_of
from tf_ssl import models
from tf_ssl.data.batches import Batch, batches
from tf_ssl.data.dataset import Dataset
from tf_ssl.models.adam import Adam
from tf_ssl.noise import Noise
from tf_ssl.settings.methods import METHODS

LADDERS = [name for name, method in METHODS.items() if method.model == METHODS["ladder"].model]
GENERATIVE = ["sdae", "ssgan", "gan", "vae", "vae-disl", "vae-gan"]
CONVOLUTIONAL: dict[str, Any] = {
    "encoder": "conv-small",
    "labelled_batch": 16,
    "unlabelled_batch": 16,
}


def steps(options: Options) -> Rows:
    for name in options.chosen(*LADDERS):
        model, data = prepared(name, mnist(), options)
        if name == "ladder":  # the headline figure gets more rounds
            yield name, against_floor(model, data, 3 * options.rounds, with_baseline=True)
        else:
            yield name, against_floor(model, data, options.rounds)


def generative(options: Options) -> Rows:
    for name in options.chosen(*GENERATIVE):
        model, data = prepared(name, mnist(), options)
        for phase, share in enumerate([0, *model.phase_starts], start=1):
            model.optimizer.iterations.assign(math.ceil(share * (model.steps or 0)))
            row = f"{name}, phase {phase}" if model.phase_starts else name
            yield row, against_floor(model, data, options.rounds)


def convolutions(options: Options) -> Rows:
    for name in options.chosen("vat", "gamma", "ladder"):
        model, data = prepared(name, mnist(), options, **CONVOLUTIONAL)
        yield name, against_floor(model, data, math.ceil(options.rounds / 2))


def shapes(options: Options) -> Rows:
    cases: dict[str, tuple[Dataset, dict[str, Any]]] = {
        "20 features": (random_table(20), {"widths": (256, 128, 128)}),
        "3,072 features": (random_table(3072), {}),
        "batches of 32": (mnist(), {"labelled_batch": 32, "unlabelled_batch": 32}),
        "batches of 1,024": (mnist(), {"unlabelled_batch": 1024}),
    }
    for name, (rows, settings) in cases.items():
        model, data = prepared("ladder", rows, options, **settings)
        yield name, against_floor(model, data, options.rounds)


def against_floor(
    model: models.Model, data: Dataset, rounds: int, with_baseline: bool = False
) -> Figures:
    textbook = floor(model)
    engines = products.runners(textbook)
    rivals = dict(engines)
    if with_baseline:
        stream = iter(batches(data.x, data.y, model.config))
        plain = baseline(model, next(stream))
        rivals["baseline"] = lambda: float(plain(next(stream))["loss"])
    race = Race({name: turn_of(step) for name, step in rivals.items()}, rounds)
    ms = race.run(model, data.x, data.y).milliseconds()
    return {
        "step_over_floor": ms[OURS] / min(ms[name] for name in engines),
        **({"baseline_over_step": ms["baseline"] / ms[OURS]} if with_baseline else {}),
        **{f"{name}_ms": value for name, value in ms.items()},
        "floor_gflop": products.gigaflop(textbook),
        "rows": f"{model.config.labelled_batch} + {model.config.unlabelled_batch}",
        "first_step_s": race.first_step,
    }


def baseline(model: models.Model, like: Batch) -> Callable[[Batch], dict[str, tf.Tensor]]:
    """The model's own step, as a plain tf.function with tf.random.normal and Keras's Adam."""

    def normal(self: Noise, shape: Any, sigma: float = 1.0) -> tf.Tensor:
        return tf.random.normal(shape, stddev=sigma)

    with (
        mock.patch.object(Noise, "normal", normal),
        mock.patch.object(Adam, "update_step", keras.optimizers.Adam.update_step),
    ):
        return tf.function(model.train_step, autograph=False).get_concrete_function(like)
