"""The figures of docs/own-data.md. Errors are on validation rows, at the last epoch."""

import argparse
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sklearn.datasets import load_digits

import tf_ssl
from tf_ssl import terminal
from tf_ssl.data import sources, splits
from tf_ssl.data.dataset import UNLABELLED, Dataset

if TYPE_CHECKING:
    from tf_ssl.training.run import Run

# The target column, the labels kept, and the validation rows. The tables are UCI's Letter
# Recognition and Statlog (Landsat Satellite), with the column names of R's mlbench.
SETS = {
    "digits": (None, 70, 500),
    "letter": ("lettr", 260, 3000),
    "satellite": ("classes", 60, 1500),
}


def load(name: str, tables: Path) -> Dataset:
    if name == "digits":
        return sources.from_memory(*load_digits(return_X_y=True))
    return sources.read(tables / f"{name}.csv", SETS[name][0])


def fitted(model: str, data: Dataset, seed: int) -> "Run":
    return tf_ssl.train({"model": model, "seed": seed}, data, verbose=False)


def show(title: str, errors: list[float]) -> None:
    print(f"{title}: {np.mean(errors):.1f}% {np.round(errors, 1).tolist()}", flush=True)


def accuracy(options: argparse.Namespace) -> None:
    for name in options.sets:
        data, (_, labels, validation) = load(name, options.tables), SETS[name]
        for model in options.models:
            runs = (
                fitted(model, splits.split(data, labels, validation, seed), seed)
                for seed in options.seeds
            )
            show(f"{name} {model}", [run.metrics["validation_error"] for run in runs])


def suggestions(options: argparse.Namespace) -> None:
    """Adds half as many labels again, as suggested or at random, and trains anew."""
    from tf_ssl.report import advice, page, views

    model = options.models[0]
    for name in options.sets:
        data, (_, labels, validation) = load(name, options.tables), SETS[name]
        errors: dict[str, list[float]] = {"before": [], "random": [], "suggested": []}
        for seed in options.seeds:
            seen = splits.split(data, labels, validation, seed)
            numbered = replace(data, x=np.arange(len(data.x)))
            truth = data.y[splits.split(numbered, labels, validation, seed).x]
            run = fitted(model, seen, seed)
            errors["before"].append(run.metrics["validation_error"])
            unlabelled = np.flatnonzero(seen.y == UNLABELLED)
            pool = views.view(run, seen.x, views.some(unlabelled, page.SAMPLE, seed))
            known = views.view(run, seen.x, seen.labelled)
            orders = {
                "random": np.random.default_rng(seed).permutation(unlabelled),
                "suggested": pool.positions[advice.label_next(pool, known, page.SUGGESTIONS)],
            }
            for way, order in orders.items():
                rows, y = order[: min(labels // 2, page.SUGGESTIONS)], seen.y.copy()
                y[rows] = truth[rows]
                after = fitted(model, replace(seen, y=y), seed)
                errors[way].append(after.metrics["validation_error"])
        for way, values in errors.items():
            show(f"{name} {model}, {way}", values)


def growth(options: argparse.Namespace) -> None:
    for rows in (60_000, 600_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # for its own peak memory
            print(process.submit(_epoch, options.models[0], rows).result(), flush=True)


def _epoch(model: str, rows: int) -> str:
    terminal.start_tensorflow()
    import keras

    x = np.random.default_rng(0).standard_normal((rows, 36), "float32")
    y = np.where(np.arange(rows) < 100, x[:, :6].argmax(axis=1), UNLABELLED)
    ticks: list[float] = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: ticks.append(time.process_time())
    )
    tf_ssl.train({"model": model, "epochs": 1}, (x, y), callbacks=[clock], verbose=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10  # Linux counts in KiB
    return f"{rows:,} rows: {ticks[-1] - ticks[0]:.1f} CPU-s an epoch once compiled, {peak:.0f} MiB"


def prediction(options: argparse.Namespace) -> None:
    """The thesis's network on 10,000 pictures, against its matrix products in NumPy."""

    x = np.random.default_rng(0).integers(256, size=(10_000, 28, 28, 1), dtype="uint8")
    settings = {"model": "supervised", "epochs": 1, "compiled": False}
    settings["widths"] = tf_ssl.Config().widths
    run = tf_ssl.train(settings, (x[:20], np.arange(20) % 10), verbose=False)
    kernels = [w for w in run.model.get_layer("network").get_weights() if w.ndim == 2]
    flat = x.reshape(len(x), -1).astype("float32")

    def products() -> None:
        h = flat
        for kernel in kernels:
            h = h @ kernel

    ours, theirs = _seconds(partial(run.probabilities, x)), _seconds(products)
    print(f"prediction {ours:.2f} CPU-s, products {theirs:.2f} CPU-s: {ours / theirs:.2f}x")


def _seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return statistics.median(times)


def main() -> int:
    figures = {figure.__name__: figure for figure in (accuracy, suggestions, growth, prediction)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", choices=figures)
    parser.add_argument("--tables", type=Path, default=Path(), help="holds the two CSV files")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--models", nargs="+", default=["ladder", "supervised", "vat", "lvac"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[2, 3, 4])
    options = parser.parse_args()
    terminal.start_tensorflow()
    for name in options.figures:
        figures[name](options)
    return 0


if __name__ == "__main__":
    sys.exit(main())
