"""Fitting `auto`'s schedule to the clock. Workers all go by the chief's."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import keras

from tf_ssl.data import batches
from tf_ssl.data.dataset import Dataset
from tf_ssl.models.auto import Auto
from tf_ssl.settings.config import Config
from tf_ssl.training.callbacks import is_milestone
from tf_ssl.training.cluster import from_chief

RESERVED_SECONDS = 15  # for saving and reporting
SCORING = 1.07  # an epoch takes this many times its steps
SLACK = 0.02  # a smaller share of the epochs is not worth a revision


def planned_epochs(config: Config, done: int) -> int:
    """The schedule's length as it stood after `done` epochs, before any later revision."""
    if not config.plans or config.plans[-1][1] != config.epochs:  # they were another length's
        return config.epochs
    so_far = [epochs for since, epochs in config.plans if since <= done]
    return so_far[-1] if so_far else config.epochs


class Replay(keras.callbacks.Callback):
    """Gives each epoch the schedule that it had when the run was first made."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        epochs = planned_epochs(self.model.config, epoch)
        self.model.planned_steps.assign(epochs * self.params["steps"])


class Clock(keras.callbacks.Callback):
    """Sets the epochs to those that end within `minutes` of `started`, and keeps them so.

    A laptop slows as it warms up, so the first few steps alone would mislead.
    """

    def __init__(
        self, model: Auto, data: Dataset, started: float, on_revision: Callable[[], None]
    ) -> None:
        super().__init__()
        self.set_model(model)
        self.on_revision, self.most = on_revision, model.config.epochs
        total = 60 * model.config.minutes
        self.deadline = started + total - min(RESERVED_SECONDS, total / 2)
        self.steps = batches.steps_per_epoch(len(data.x), model.config)
        self.plans: list[tuple[int, int]] = []
        self._plan(0, self._affordable(0, SCORING * self.steps * _step_seconds(model, data)))

    def set_params(self, params: dict[str, Any]) -> None:
        super().set_params(params)
        params["epochs"] = self.model.config.epochs  # every callback reads this one dictionary

    def on_train_begin(self, logs: Any = None) -> None:
        self.began = time.monotonic()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        config, done = self.model.config, epoch + 1
        if done == config.epochs:
            self.model.stop_training = True
        elif is_milestone(epoch, self.params):
            epochs = self._affordable(done, (time.monotonic() - self.began) / done)
            if abs(epochs - config.epochs) > SLACK * config.epochs:
                self._plan(done, epochs)
                self.params["epochs"] = epochs
                self.on_revision()

    def _affordable(self, done: int, epoch_seconds: float) -> int:
        # At least one more, over which the learning rate can fall to zero.
        more = max(1, int((self.deadline - time.monotonic()) / epoch_seconds))
        return int(from_chief(self.model.distribute_strategy, float(min(done + more, self.most))))

    def _plan(self, done: int, epochs: int) -> None:
        self.plans.append((done, epochs))
        self.model.config = self.model.config.replace(epochs=epochs, plans=self.plans)
        self.model.steps = epochs * self.steps


def _step_seconds(model: Auto, data: Dataset) -> float:
    """The median of a few steps, which are then undone."""
    strategy = model.distribute_strategy
    model.adapt(data)
    state = [*model.weights, *model.optimizer.variables]
    before = [variable.numpy() for variable in state]
    ticks: list[float] = []

    def tick(batch: int, logs: Any) -> None:
        ticks.append(time.monotonic())
        model.stop_training = len(ticks) > 3 and from_chief(strategy, ticks[-1] - ticks[0]) > 2

    watch = keras.callbacks.LambdaCallback(on_train_batch_end=tick)
    model.fit(data.x, data.y, steps_per_epoch=40, callbacks=[watch], verbose=0)
    for variable, value in zip(state, before, strict=True):
        variable.assign(value)
    return statistics.median(end - start for start, end in zip(ticks, ticks[1:], strict=False))
