"""Models whose parts learn separately: from different losses, or in different phases."""

import bisect
import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_ssl.errors import InputError
from tf_ssl.models.base import Model
from tf_ssl.settings.config import Config


class InParts(Model):
    """Subclasses name their `parts`, `update` them, and end each step with `end_step`.

    Each part has its own copy of the optimiser, so that its moments and their bias correction
    start when it does. `self.optimizer` counts the steps and sets the rate for them all.
    """

    phase_starts: Sequence[float] = ()  # of every phase but the first, as shares of the schedule

    def __init__(self, config: Config, *args: Any, **kwargs: Any) -> None:
        if not config.widths:
            raise InputError(f"The model {config.model} needs a hidden layer. Give it widths.")
        super().__init__(config, *args, **kwargs)

    def parts(self) -> dict[str, list[keras.Variable]]:
        raise NotImplementedError

    def update(self, tape: tf.GradientTape, loss: tf.Tensor, part: str) -> None:
        """One step down `loss`, for this part's weights and no others."""
        self.descend(tape, loss, self.parts()[part], getattr(self, f"{part}_optimizer"))

    def end_step(self, terms: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        self.optimizer.iterations.assign_add(1)
        return self.report(terms)

    def report(self, terms: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Each term's mean is over the steps of its own phase, and 0 in an epoch with none."""
        terms = {"loss": tf.add_n(list(terms.values()))} | terms
        return {m.name: m(terms[m.name]) if m.name in terms else m.result() for m in self.means}

    def phase(self) -> int:
        """A Python number even while tracing, so that a compiled step holds one phase alone."""
        with tf.init_scope():
            step = int(self.optimizer.iterations.numpy())
        starts = [math.floor(round(share * (self.steps or 0), 6)) for share in self.phase_starts]
        return bisect.bisect_right(starts, step)

    def make_train_function(self, force: bool = False) -> None:
        """One function per phase, each traced on first use. Replicas cannot update in a tf.cond."""
        if getattr(self, "train_function", None) and not force:
            return
        functions = []
        for _ in range(len(self.phase_starts) + 1):
            super().make_train_function(force=True)
            functions.append(self.train_function)
        if self.phase_starts:
            self.train_function: Any = lambda batches: functions[self.phase()](batches)

    def compile(self, optimizer: Any = None, **kwargs: Any) -> None:
        clock = keras.optimizers.get(optimizer or self.new_optimizer())
        clock.build([])
        super().compile(clock, **kwargs)
        settings = clock.get_config() | {"learning_rate": lambda: clock.learning_rate}
        for part, weights in self.parts().items():
            copy = type(clock)(**settings)
            copy.build(weights)
            setattr(self, f"{part}_optimizer", copy)

    def fit(self, x: Any = None, y: Any = None, **kwargs: Any) -> keras.callbacks.History:
        """With no schedule, the phases share out the first call's steps."""
        if self.phase_starts and self.steps is None:
            size = kwargs.get("batch_size") or self.config.unlabelled_batch
            size = 1 if isinstance(x, tf.data.Dataset) else size
            each = kwargs.get("steps_per_epoch") or math.ceil(len(x) / size)
            self.steps = kwargs.get("epochs", 1) * each
        return super().fit(x, y, **kwargs)
