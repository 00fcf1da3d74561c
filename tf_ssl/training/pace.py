"""Fitting `auto`'s schedule to the clock."""

import statistics
import time
from typing import Any

import keras

from tf_ssl.data import batches
from tf_ssl.data.dataset import Dataset
from tf_ssl.models.auto import Auto
from tf_ssl.training.cluster import from_chief

RESERVED_SECONDS = 15  # for saving and reporting
SCORING = 1.07  # an epoch takes this many times its steps


def fit_to_clock(model: Auto, data: Dataset, started: float) -> None:
    """Cut the epochs to those that end within `minutes` of `started`, judging by a few steps.

    Workers all go by the chief's clock.
    """
    strategy = model.distribute_strategy
    model.adapt(data)
    state = [*model.weights, *model.optimizer.variables]
    before = [variable.numpy() for variable in state]
    ticks: list[float] = []

    def tick(batch: int, logs: Any) -> None:
        ticks.append(time.monotonic())
        model.stop_training = len(ticks) > 3 and from_chief(strategy, ticks[-1] - ticks[0]) > 2

    clock = keras.callbacks.LambdaCallback(on_train_batch_end=tick)
    model.fit(data.x, data.y, steps_per_epoch=40, callbacks=[clock], verbose=0)
    for variable, value in zip(state, before, strict=True):
        variable.assign(value)

    steps = batches.steps_per_epoch(len(data.x), model.config)
    step = statistics.median(end - start for start, end in zip(ticks, ticks[1:], strict=False))
    total = 60 * model.config.minutes
    left = total - min(RESERVED_SECONDS, total / 2) - (time.monotonic() - started)
    epochs = max(1, min(model.config.epochs, int(left / (SCORING * steps * step))))
    epochs = int(from_chief(strategy, float(epochs)))
    model.config, model.steps = model.config.replace(epochs=epochs), epochs * steps
    model.planned_steps.assign(model.steps)
