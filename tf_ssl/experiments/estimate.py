"""How long runs will take on this machine, from a few real steps of each kind."""

import json
import math
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import pydantic
from filelock import FileLock

from tf_ssl.errors import Diverged
from tf_ssl.experiments.definition import run_name
from tf_ssl.files import write_text
from tf_ssl.settings.config import Config
from tf_ssl.training.train import train

TIMED_STEPS = 8


class Pace(NamedTuple):
    start: float  # seconds to read, build and compile
    epoch: float  # seconds
    epochs: int  # when none are given


class _Timed(Exception):
    """Leaves `train` before it scores anything."""


class _Stopwatch(keras.callbacks.Callback):
    def __init__(self) -> None:
        super().__init__()
        self.ticks = [time.perf_counter()]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.ticks.append(time.perf_counter())
        if len(self.ticks) > 1 + TIMED_STEPS:
            raise _Timed


def pace(config: Config) -> Pace:
    watch = _Stopwatch()
    try:
        train(config, callbacks=[watch], verbose=False)
    except _Timed:
        first, *steps = (b - a for a, b in zip(watch.ticks, watch.ticks[1:], strict=False))
        return Pace(first, statistics.median(steps) * watch.params["steps"], watch.params["epochs"])
    except Diverged:
        pass
    return Pace(time.perf_counter() - watch.ticks[0], 0.0, 0)  # that was the whole run


def seconds(configs: Sequence[Config], runs: Path, machine: str) -> float:
    """What is left of these runs. Paces are remembered in `runs`, since compiling is slow."""
    path = runs / "pace.json"
    try:
        known = pydantic.TypeAdapter(dict[str, Pace]).validate_json(path.read_bytes())
    except FileNotFoundError, pydantic.ValidationError:  # a damaged file is only timed again
        known = {}
    total = 0.0
    for config in configs:
        given = config.given()
        # An epoch costs about the same with any seed or number of labels.
        alike = {name: v for name, v in given.items() if name not in ("seed", "labels", "epochs")}
        kind = json.dumps([machine, alike, "epochs" in given], sort_keys=True)
        if kind not in known:
            print(f"Timing a few steps of {run_name(config)}.", flush=True)
            known[kind] = pace(config)
            with FileLock(runs / ".lock"):
                write_text(path, json.dumps(known, indent=1))
        start, epoch, epochs = known[kind]
        history = runs / run_name(config) / "history.csv"
        done = len(history.read_bytes().splitlines()) - 1 if history.exists() else 0
        total += start + epoch * (given.get("epochs", epochs) - done)
    return total


def in_words(duration: float) -> str:
    if duration < 90:
        return f"{math.ceil(duration)} s"
    return f"{duration / 60:.0f} min" if duration < 5400 else f"{duration / 3600:.1f} h"
