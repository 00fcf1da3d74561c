"""Contenders take turns between the steps of a real Keras `fit`, so that drift hits all alike."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

Turn = Callable[[], list[float]]  # takes some steps, and returns the seconds of each

OURS = "step"
TURN_SECONDS = 0.2  # a turn ends with the first step to pass this
ENDLESS = 10**6


def settle() -> None:
    """Wait for idle threads to sleep. OpenBLAS's spin on, and would take the next turn's cores."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.004:
            return


def turn_of(step: Callable[[], Any]) -> Turn:
    def turn() -> list[float]:
        seconds: list[float] = []
        while sum(seconds) < TURN_SECONDS:
            start = time.perf_counter()
            step()
            tf.test.experimental.sync_devices()  # a GPU returns before it has finished
            seconds.append(time.perf_counter() - start)
        return seconds

    return turn


class Race(keras.callbacks.Callback):
    """Times the model's steps, gives each rival a turn after each of its own, then stops `fit`.

    A step runs from one callback to the next, so it includes its input and its logs. The model's
    first step and each rival's first turn are left out, since they compile.
    """

    def __init__(self, rivals: dict[str, Turn], rounds: int) -> None:
        super().__init__()
        self.rivals, self.rounds_left = rivals, rounds
        self.seconds: dict[str, list[float]] = {name: [] for name in (OURS, *rivals)}
        self.first_step: float | None = None
        self.this_turn = 0.0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.batch, self.resumed = -1, time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        took = time.perf_counter() - self.resumed
        if self.first_step is None:
            self.first_step = took
            self.let_rivals_run()
        else:
            self.seconds[OURS].append(took / (batch - self.batch))  # steps_per_execution
            self.this_turn += took
        if self.this_turn >= TURN_SECONDS:
            for name, seconds in self.let_rivals_run().items():
                self.seconds[name] += seconds
            self.this_turn, self.rounds_left = 0.0, self.rounds_left - 1
            self.model.stop_training = self.rounds_left == 0
        self.batch, self.resumed = batch, time.perf_counter()

    def let_rivals_run(self) -> dict[str, list[float]]:
        seconds = {}
        for name, turn in self.rivals.items():
            settle()
            seconds[name] = turn()
        settle()
        return seconds

    def run(self, model: keras.Model, x: np.ndarray, y: np.ndarray) -> Race:
        model.fit(x, y, steps_per_epoch=ENDLESS, callbacks=[self], verbose=0)
        return self

    def milliseconds(self) -> dict[str, float]:
        """Each contender's median step."""
        return {name: 1000 * statistics.median(each) for name, each in self.seconds.items()}
