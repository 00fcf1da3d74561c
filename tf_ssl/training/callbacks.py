"""What happens between steps: scoring, the history, checkpoints and progress."""

import errno
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tqdm import tqdm

from tf_ssl.errors import Diverged
from tf_ssl.training import checkpoint, folder
from tf_ssl.training.checkpoint import History
from tf_ssl.training.run import write_history

# Scoring and saving wait for this many steps, so that short epochs are not mostly bookkeeping.
STEPS_BETWEEN_SAVES = 200


def is_milestone(epoch: int, params: dict[str, Any]) -> bool:
    every = math.ceil(STEPS_BETWEEN_SAVES / params["steps"])
    return (epoch + 1) % every == 0 or epoch + 1 == params["epochs"]


class Record(keras.callbacks.Callback):
    """Appends a row to `history` each epoch, and stops the run at a loss that is not finite."""

    def __init__(self, history: History, score: Callable[[], dict[str, float]]) -> None:
        super().__init__()
        self.history, self.score = history, score

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch, self.ticks = epoch, [time.perf_counter()]

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        self.ticks.append(time.perf_counter())
        if not math.isfinite(logs["loss"]):
            terms = [n for n, value in logs.items() if n != "loss" and not math.isfinite(value)]
            step = self.epoch * self.params["steps"] + batch + 1
            raise Diverged(f"The {' and '.join(terms)} loss stopped being finite at step {step}.")

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if is_milestone(epoch, self.params):
            logs.update(self.score())
        steps = [end - start for start, end in zip(self.ticks, self.ticks[1:], strict=False)]
        times = {"seconds": sum(steps), "step_ms": 1000 * statistics.median(steps)}
        row = {name: float(f"{value:.6g}") for name, value in (logs | times).items()}
        self.history.append({"epoch": epoch + 1} | row)


class Save(keras.callbacks.Callback):
    """Keeps the checkpoint, history.csv and the TensorBoard log up to date."""

    def __init__(self, out: Path, history: History) -> None:
        super().__init__()
        self.out, self.history = out, history

    def on_train_begin(self, logs: Any = None) -> None:
        with _logging():
            self.writer = tf.summary.create_file_writer(str(self.out / "tensorboard"))

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not is_milestone(epoch, self.params):
            return
        checkpoint.save(self.out / folder.CHECKPOINT, self.model, self.history)
        write_history(self.out, self.history)
        with _logging(), self.writer.as_default(step=epoch + 1):
            for name, value in logs.items():
                tf.summary.scalar(name, value)
            self.writer.flush()


@contextmanager
def _logging() -> Iterator[None]:
    """TensorFlow has its own errors for a full disk."""
    try:
        yield
    except (tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError) as error:
        raise OSError(errno.ENOSPC, "No room for the TensorBoard log") from error


class Progress(keras.callbacks.Callback):
    """A bar with the time left on a terminal; in a pipe, a line at each scored epoch."""

    def __init__(self, first_epoch: int) -> None:
        super().__init__()
        self.first_epoch = first_epoch
        self.bar: tqdm | None = None

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.bar is not None:
            self.bar.update()
        elif sys.stderr.isatty():  # begun after the first step, whose time is the compiler's
            steps, epochs = self.params["steps"], self.params["epochs"]
            done = self.first_epoch * steps + 1
            self.bar = tqdm(total=epochs * steps, initial=done, unit="step", smoothing=0.02)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not is_milestone(epoch, self.params):
            return
        place = f"epoch {epoch + 1}/{self.params['epochs']}"
        if self.bar is None:
            print(f"{place}: {_listed(logs)}", flush=True)
        else:
            brief = {n: value for n, value in logs.items() if n == "loss" or n.endswith("_error")}
            self.bar.set_postfix_str(f"{place}, {_listed(brief)}")

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.bar is not None:  # auto's schedule follows the clock
            self.bar.total = self.params["epochs"] * self.params["steps"]

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def _listed(logs: dict[str, float]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} " + (f"{value:.2f}%" if "error" in name else f"{value:.4g}")
        for name, value in logs.items()
        if value or "error" in name  # a term is 0 outside its phase
    )
