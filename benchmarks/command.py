"""The section that watches the real command from a terminal, as its user does."""

import contextlib
import csv
import json
import os
import pty
import re
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
import tensorflow as tf

import tf_ssl
from benchmarks.options import Figures, Options, Rows
from benchmarks.subjects import CLASSES, mnist
from benchmarks.timing import OURS, Race, turn_of
from tf_ssl import models
from tf_ssl.data.batches import batches
from tf_ssl.training import resolve

FIT = [sys.executable, "-m", "tf_ssl.fit"]


def command(options: Options) -> Rows:
    mnist()  # prepares it
    help_ = turn_of(lambda: subprocess.run([*FIT, "--help"], check=True, capture_output=True))
    yield "help", {"seconds": statistics.median(s for _ in range(options.rounds) for s in help_())}
    in_python = _in_python(options)
    yield "python", in_python
    yield "run", _from_a_terminal(options, in_python["train_ms"])


def _in_python(options: Options) -> Figures:
    """`tf_ssl.train`, plain Keras `fit`, and the step alone on one batch, in turns."""
    config, data = resolve.load({"model": "ladder"} | options.settings, mnist())
    seen = resolve.visible(config, data)
    rows = np.union1d(seen.labelled, np.arange(2500))  # few, since each turn starts a new `fit`
    x, y = seen.x[rows] / np.float32(255), seen.y[rows]
    plain = models.create(config, x.shape[1:], CLASSES)
    plain.compile()
    one_batch = next(iter(batches(x, y, plain.config)))
    repeated = iter(tf.data.Dataset.from_tensors(one_batch).repeat())
    rivals = {
        "keras": lambda: Race({}, 2).run(plain, x, y).seconds[OURS],
        "alone": turn_of(lambda: plain.train_function(repeated)),
    }
    race = Race(rivals, options.rounds)
    tf_ssl.train(config, data, callbacks=[race], verbose=False)
    ms = race.milliseconds()
    return {
        "keras_fit_over_train": ms["keras"] / ms[OURS],
        "input_and_logs_percent": 100 * (1 - ms["alone"] / ms[OURS]),
        "train_ms": ms[OURS],
        "keras_fit_ms": ms["keras"],
        "step_alone_ms": ms["alone"],
    }


def _from_a_terminal(options: Options, train_ms: float) -> Figures:
    with tempfile.TemporaryDirectory() as out:
        arguments = ["--model", "ladder", "--epochs", str(options.epochs), "--out", out]
        arguments += [f"--set={name}={json.dumps(v)}" for name, v in options.settings.items()]
        seen = watch([*FIT, *arguments])
        metrics = json.loads(Path(out, "metrics.json").read_bytes())
        first, *others = csv.DictReader(Path(out, "history.csv").read_text().splitlines())
    # The first epoch's own total includes the compiler's time.
    in_steps = (metrics["steps"] / options.epochs - 1) * float(first["step_ms"]) / 1000
    in_steps += sum(float(row["seconds"]) for row in others)
    start, last = seen.times["first step"], seen.times[f"epoch {options.epochs}"]
    return {
        "epochs": options.epochs,
        "test_error": metrics["test_error"],
        "first_step_s": start,
        "between_steps_percent": 100 * (1 - in_steps / (last - start)),
        "after_last_epoch_s": seen.times["exit"] - last,
        "whole_s": seen.times["exit"],
        "whole_outside_steps_percent": 100 * (1 - in_steps / seen.times["exit"]),
        "step_ms": metrics["step_ms"],
        "command_over_train": metrics["step_ms"] / train_ms,
        "peak_gb": max(seen.peaks.values()),
        "peak_gb_until": seen.peaks,
    }


@dataclass
class Seen:
    """By event: "first step", "epoch N" and "exit"."""

    times: dict[str, float] = field(default_factory=dict)  # seconds since the start
    peaks: dict[str, float] = field(default_factory=dict)  # resident GB, since the event before


def watch(arguments: list[str]) -> Seen:
    """Reads the progress bar, which appears after the first step and names each finished epoch."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    seen, peak, text, start = Seen(), 0, "", time.perf_counter()

    def note(event: str) -> None:
        nonlocal peak
        if event not in seen.times:
            seen.times[event], seen.peaks[event], peak = time.perf_counter() - start, peak / 1e9, 0

    with psutil.Popen(arguments, stdout=terminal, stderr=terminal) as child:
        # Until it has ended, and all that it wrote is read.
        while child.poll() is None or select.select([screen], [], [], 0)[0]:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, child.memory_info().rss)
            if select.select([screen], [], [], 0.02)[0]:
                text = text[-2000:] + os.read(screen, 65536).decode(errors="replace")
                for epoch in re.findall(r"step/s|s/step|epoch (\d+)/", text):
                    note(f"epoch {epoch}" if epoch else "first step")
    note("exit")
    os.close(terminal)
    os.close(screen)
    if child.returncode:
        raise RuntimeError(f"{' '.join(arguments)} failed:\n{text}")
    return seen
