"""The section that times each feature through each interface, on made-up tables of three sizes."""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

import tf_ssl
from benchmarks.options import Figures, Options, Rows
from tf_ssl.__main__ import main
from tf_ssl.data import sources

SIZES = {"tiny": 300, "usual": 5000, "tenfold": 50_000}  # rows, with a fifth as many to test on
COLUMNS, CLASSES, LABELS = 20, 5, 100
SETTINGS = {"model": "ladder", "epochs": 1}  # `auto` would take the time that it is given
STARTS = {
    "estimator": "from tf_ssl import SemiSupervisedClassifier, train",
    "train": "from tf_ssl import train",
    "keras": "from tf_ssl import models",
}


def features(options: Options) -> Rows:
    """Seconds, once each. Only the first two rows include starting Python and its imports."""
    yield "start-up", {name: seconds(_python, "-c", code) for name, code in STARTS.items()}
    for size, rows in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            _prepare(rows)
            found = {}
            if size == "tiny":
                found["new process"] = _commands(partial(_python, "-m", "tf_ssl"), "alone")
            found["command"] = _commands(_in_this_process, "run")
            found |= _from_python()
        yield from ((f"{size}, {interface}", figures) for interface, figures in found.items())


def seconds(action: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start = perf_counter()
    action(*arguments, **keywords)
    return perf_counter() - start


def _prepare(rows: int) -> None:
    """Writes overlapping clusters as train.csv and test.csv, and a barely trained `vae`."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(CLASSES, COLUMNS))
    for name, count, labels in (("train", rows, LABELS), ("test", rows // 5, rows)):
        y = np.arange(count) % CLASSES
        table = pd.DataFrame(centres[y] + random.normal(size=(count, COLUMNS))).add_prefix("x")
        table["label"] = pd.Series(y[:labels]).map("class {}".format)
        table.round(4).to_csv(f"{name}.csv", index=False)
    vae = {"model": "vae", "target": "label", "epochs": 1, "unlabelled_batch": 10_000}
    tf_ssl.train(vae | {"compiled": False}, "train.csv", "vae", verbose=False)


def _commands(call: Callable[..., None], run: str) -> Figures:
    fit = f"fit --data train.csv --target label --test test.csv --out {run}"
    fit += "".join(f" --{name} {value}" for name, value in SETTINGS.items())
    lines = {
        "training": f"{fit} --no-report",  # with its reading, saving and predictions.csv
        "report": fit,  # which is all that the finished run lacks
        "predict": f"predict {run} train.csv --out labelled.csv",
        "attack": f"attack {run}",
        "export": f"export {run} --format savedmodel",
        "generate": "generate vae --features",
    }
    return {feature: seconds(call, *line.split()) for feature, line in lines.items()}


def _from_python() -> dict[str, Figures]:
    """Each trains the network that the command did, for as many steps."""
    reading = seconds(sources.read, "train.csv", "label")
    read_table = partial(pd.read_csv, "train.csv", dtype={"label": "str"})
    data, table = sources.read("train.csv", "label"), read_table()
    labels, runs = table.pop("label"), []

    def train() -> None:
        runs.append(tf_ssl.train(SETTINGS, data, verbose=False))

    found = {"train": {"reading": reading, "training": seconds(train)}}
    (run,) = runs
    found["train"] |= {"predict": seconds(run.predict, table), "steps": run.metrics["steps"]}
    found["train"]["in_steps"] = run.metrics["steps"] * run.metrics["step_ms"] / 1000

    estimator = tf_ssl.SemiSupervisedClassifier(**SETTINGS)
    found["estimator"] = {
        "reading": seconds(read_table),
        "training": seconds(estimator.fit, table, labels),
        "predict": seconds(estimator.predict, table),
    }
    model = tf_ssl.models.create(run.config, (COLUMNS,), CLASSES)
    model.compile()
    found["keras"] = {
        "training": seconds(model.fit, data.x, data.y, verbose=0),
        "predict": seconds(model.predict, data.x, batch_size=1000, verbose=0),
    }
    return found


def _python(*arguments: str) -> None:
    checkout = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=checkout)


def _in_this_process(*arguments: str) -> None:
    with redirect_stdout(io.StringIO()):
        if main(arguments):
            raise RuntimeError(f"tf-ssl {' '.join(arguments)} failed.")
