"""A model, its data and its search space, as any of KerasTuner's tuners takes them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import keras_tuner
from keras_tuner.src.engine.tuner_utils import SaveBestEpoch

from tf_ssl.data import batches
from tf_ssl.errors import Diverged
from tf_ssl.search import space
from tf_ssl.search.space import Range
from tf_ssl.settings.config import Config, Settings
from tf_ssl.settings.methods import require_classifier
from tf_ssl.training import resolve
from tf_ssl.training.train import build, train

OBJECTIVE = keras_tuner.Objective("validation_error", "min")
TRIAL_STEPS = 6000  # the thesis's 25 epochs of MNIST


class HyperModel(keras_tuner.HyperModel):
    """Trials are scored by `OBJECTIVE` at their last epoch, and never see the test rows.

    Args:
        config: As for `train`. Settings that are given stay fixed.
        data: As for `train`.
        ranges: `{setting: (low, start, high)}` on a log scale, in place of the method's own.
    """

    def __init__(
        self,
        config: Settings,
        data: Any = None,
        ranges: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        super().__init__()
        self.given, data = resolve.load(config, data)
        require_classifier(self.given.model)
        self.data = replace(data, test=None)
        config = space.with_validation(self.given.replace(test=None), self.data)
        self.visible = resolve.visible(config, self.data)
        resolved = build(config, self.visible).config

        steps = batches.steps_per_epoch(len(self.visible.x), resolved)
        epochs = min(resolved.epochs, math.ceil(TRIAL_STEPS / steps))
        self.config = config.over({"epochs": epochs})  # what every trial shares
        ranges = ranges or space.ranges(self.given, resolved, data.name)
        self.ranges = {name: Range(*bounds) for name, bounds in ranges.items()}
        self.untuned = {name: resolved.to_dict().get(name) for name in self.ranges}

    def declare_hyperparameters(self, hp: keras_tuner.HyperParameters) -> None:
        self.values(hp)

    def values(self, hp: keras_tuner.HyperParameters) -> dict[str, float]:
        """A trial's own settings, rounded to be readable."""
        return {
            name: float(f"{hp.Float(name, low, high, sampling='log', default=start):.5g}")
            for name, (low, start, high) in self.ranges.items()
        }

    def settings(self, hp: keras_tuner.HyperParameters, epochs: int | None = None) -> Config:
        """All that a trial gives to `train`."""
        return self.config.replace(epochs=epochs or self.config.epochs, **self.values(hp))

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        return build(self.settings(hp), self.visible)

    def fit(
        self,
        hp: keras_tuner.HyperParameters,
        model: keras.Model,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        epochs: int | None = None,
        initial_epoch: int = 0,
        verbose: int = 1,
    ) -> dict[str, float]:
        """Always from the start, with a model of `train`'s own: the schedule follows `epochs`."""
        callbacks = [
            _SaveLastEpoch(callback.filepath) if isinstance(callback, SaveBestEpoch) else callback
            for callback in callbacks
        ]
        config = self.settings(hp, epochs)
        try:
            run = train(config, self.data, callbacks=callbacks, verbose=bool(verbose))
        except Diverged as diverged:
            raise keras_tuner.errors.FailedTrialError(str(diverged)) from None
        return {OBJECTIVE.name: run.metrics[OBJECTIVE.name]}


class _SaveLastEpoch(keras.callbacks.Callback):
    """So that the tuner's `get_best_models` returns the weights that were scored."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path

    def on_train_end(self, logs: Any = None) -> None:
        self.model.save_weights(self.path)
