"""The figures of docs/own-data.md. Errors are on validation rows, at the last epoch."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

import tf_ssl
from benchmarks import record
from benchmarks.options import Figures, Rows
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


def fitted(model: str, data: Dataset, seed: int) -> Run:
    return tf_ssl.train({"model": model, "seed": seed}, data, verbose=False)


def by_seed(options: argparse.Namespace, errors: list[float]) -> Figures:
    each = {f"seed {seed}": error for seed, error in zip(options.seeds, errors, strict=True)}
    return each | {"mean": float(np.mean(errors))}


def accuracy(options: argparse.Namespace) -> Rows:
    for name in options.sets:
        data, (_, labels, validation) = load(name, options.tables), SETS[name]
        for model in options.models:
            runs = (
                fitted(model, splits.split(data, labels, validation, seed), seed)
                for seed in options.seeds
            )
            errors = [run.metrics["validation_error"] for run in runs]
            yield f"{name}, {model}", by_seed(options, errors)


def suggestions(options: argparse.Namespace) -> Rows:
    """Adds half as many labels again, as suggested or at random, and trains anew."""
    from tf_ssl.report import advice, page, views

    model = options.models[0]
    for name in options.sets:
        data, (_, labels, validation) = load(name, options.tables), SETS[name]
        errors: dict[str, list[float]] = {"before": [], "random": [], "suggested": []}
        for seed in options.seeds:
            seen = splits.split(data, labels, validation, seed)
            truth = data.y[seen.origin]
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
            yield f"{name}, {model}, {way}", by_seed(options, values)


def wait(options: argparse.Namespace) -> Rows:
    """The whole command with its defaults, on 4,000 rows with 100 labels and no test set."""
    table = pd.read_csv(options.tables / "satellite.csv").sample(4000, random_state=0)
    table["classes"] = table["classes"].iloc[:100]
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/rows.csv", index=False)
        fit = ["fit", "--data", f"{folder}/rows.csv", "--target", "classes", "--out", f"{folder}/r"]
        start = os.times()
        subprocess.run([sys.executable, "-m", "tf_ssl", *fit], check=True, capture_output=True)
        *_, user, system, seconds = np.subtract(os.times(), start).tolist()
    yield "fit", {"seconds": seconds, "cpu_seconds": user + system}


def main() -> int:
    sections = {section.__name__: section for section in (accuracy, suggestions, wait)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=sections)
    parser.add_argument("--tables", type=Path, default=Path(), help="holds the two CSV files")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--models", nargs="+", default=["supervised", "ladder"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[2, 3, 4])
    parser.add_argument("--out", type=Path, default=Path("docs/results/own-data.json"))
    options = parser.parse_args()
    for name in options.sections:
        for row, figures in sections[name](options):
            figures = record.rounded(figures)
            print(f"{row}: {record.listed(figures)}", flush=True)
            record.save(options.out, name, row, figures, record.conditions())
    return 0


if __name__ == "__main__":
    sys.exit(main())
