"""The sections that race LAMDA-SSL, which runs lamda.py in an environment of its own."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np

from benchmarks.options import Figures, Options, Rows
from benchmarks.subjects import mnist, prepared
from benchmarks.timing import ENDLESS, OURS, Race, settle
from tf_ssl import models
from tf_ssl.data.dataset import Dataset
from tf_ssl.training.run import in_batches, traced

MODELS = ("ladder", "vat")
SETTINGS = ("its_defaults", "our_settings")
VALIDATION_ROWS = 2000
STEPS_BETWEEN_SCORES = 60

Curve = list[tuple[float, float]]  # (seconds of training so far, validation error in percent)


class Peer:
    """A process that waits inside its own `fit` until it is told to take steps."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.versions = self.ask(None)

    def ask(self, request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        if request:
            print(json.dumps(request), file=self.process.stdin, flush=True)
        if reply := self.process.stdout.readline():
            return json.loads(reply)
        raise RuntimeError("The peer stopped; see its error above, and benchmarks/README.md.")

    def turn(self) -> list[float]:
        return self.ask({"steps": 2, "score": False})["seconds"]


@contextmanager
def started(
    model: models.Model, data: Dataset, steps: int, options: Options
) -> Iterator[dict[str, Peer]]:
    """The peer's version of `model` on the same rows, once for each of SETTINGS."""
    with ExitStack() as stack:
        rows = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rows.npz")
        held_x, held_y = data.validation or (data.x[:0], data.y[:0])
        np.savez(rows, x=data.x, y=data.y, held_x=held_x, held_y=held_y)
        peers = {}
        for settings in SETTINGS:
            job = {"settings": settings, "rows": str(rows), "steps": steps}
            script = [str(Path(__file__).with_name("lamda.py"))]
            script += [json.dumps(job), json.dumps(model.config.to_dict())]
            process = subprocess.Popen(
                [str(options.peer_python), "-I", *script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            peers[settings] = Peer(stack.enter_context(process))  # it ends when its input does
        yield peers


def per_step(options: Options) -> Rows:
    for name in options.chosen(*MODELS):
        model, data = prepared(name, mnist(), options)
        with started(model, data, ENDLESS, options) as peers:
            race = Race({settings: peer.turn for settings, peer in peers.items()}, options.rounds)
            ms = race.run(model, data.x, data.y).milliseconds()
        ratios = {f"{settings}_over_step": ms[settings] / ms[OURS] for settings in SETTINGS}
        times = {f"{contender}_ms": value for contender, value in ms.items()}
        yield name, ratios | times | {"peer": peers[SETTINGS[0]].versions}


def time_to_error(options: Options) -> Rows:
    for name in options.chosen(*MODELS):
        settings = {"validation": VALIDATION_ROWS, "epochs": options.error_epochs}
        model, data = prepared(name, mnist(), options, **settings)
        steps = model.steps or 0
        with started(model, data, steps, options) as peers:
            curves = Curves(peers, data, steps)
            model.fit(data.x, data.y, steps_per_epoch=steps, callbacks=[curves], verbose=0)
        figures = compared(curves.curves["ours"], {s: curves.curves[s] for s in SETTINGS})
        lowest = {contender: min(e for _, e in c) for contender, c in curves.curves.items()}
        versions = peers[SETTINGS[0]].versions
        yield name, figures | {"steps": steps, "lowest_error": lowest, "peer": versions}


def compared(ours: Curve, theirs: dict[str, Curve]) -> Figures:
    """The time to the lowest error that both sides reach, with the peer's quicker settings."""
    every = [point for curve in theirs.values() for point in curve]
    target = max(min(error for _, error in curve) for curve in (ours, every))

    def seconds(curve: Curve) -> float:
        return next((elapsed for elapsed, error in curve if error <= target), np.inf)

    better = min(theirs, key=lambda settings: seconds(theirs[settings]))
    return {
        "peer_over_ours": seconds(theirs[better]) / seconds(ours),
        "error": target,
        "ours_s": seconds(ours),
        "peer_s": seconds(theirs[better]),
        "peer_used": better,
    }


class Curves(keras.callbacks.Callback):
    """All sides take the same steps in turn, and are scored off the clock. Compiling is on it."""

    def __init__(self, peers: dict[str, Peer], data: Dataset, steps: int) -> None:
        super().__init__()
        assert data.validation
        self.peers, self.held, self.steps, self.scored = peers, data.validation, steps, 0
        self.curves: dict[str, Curve] = {name: [] for name in ("ours", *peers)}
        self.resumed = time.perf_counter()

    def on_train_begin(self, logs: Any = None) -> None:
        self.classify = traced(self.model, self.model.row_shape)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        steps = batch + 1 - self.scored
        if steps < STEPS_BETWEEN_SCORES and batch + 1 < self.steps:
            return
        took = time.perf_counter() - self.resumed
        wrong = in_batches(self.classify, self.held.x).argmax(axis=1) != self.held.y
        self.add("ours", took, 100 * float(wrong.mean()))
        settle()
        for name, peer in self.peers.items():
            reply = peer.ask({"steps": steps, "score": True})
            self.add(name, sum(reply["seconds"]), reply["error"])
        points = (f"{name} {c[-1][1]:.1f}% at {c[-1][0]:.0f} s" for name, c in self.curves.items())
        print(f"    step {batch + 1}: {', '.join(points)}", flush=True)
        self.scored, self.resumed = batch + 1, time.perf_counter()

    def add(self, name: str, seconds: float, error: float) -> None:
        curve = self.curves[name]
        curve.append((seconds + (curve[-1][0] if curve else 0), error))
