"""What `tune` says of a search."""

import math
import shlex

from keras_tuner.src.engine.trial import Trial

from tf_ssl.errors import Diverged
from tf_ssl.search.shared import BEST, Search, number


def opening(search: Search) -> str:
    hypermodel = search.hypermodel
    spans = [f"{name} {r.low:.4g} to {r.high:.4g}" for name, r in hypermodel.ranges.items()]
    trained, scored = len(hypermodel.visible.labelled), hypermodel.config.validation
    ended = len(search.oracle.end_order)
    return (
        f"Searching {', '.join(spans)}, in trials of up to {hypermodel.config.epochs} epochs.\n"
        f"Tuning uses {trained + scored:,} labels: {trained:,} to train on and {scored:,} "
        "to validate on. It uses no test rows."
        + (f"\nResuming, with {ended} of the trials done." if ended else "")
    )


def outcome(search: Search, trial: Trial) -> str:
    values = ", ".join(f"{name} {value:g}" for name, value in search.values(trial).items())
    if trial.score is None:
        return f"Trial {number(trial)} failed, with {values}. {trial.message}"
    error = f"validation error {trial.score:.2f}% at epoch {search.epochs(trial)}"
    return f"Trial {number(trial)}: {error}, with {values}."


def closing(search: Search) -> str:
    best = search.best()
    if best is None:
        raise Diverged("Every trial diverged.")
    deviation = math.sqrt(best.score * (100 - best.score) / search.hypermodel.config.validation)
    return (
        f"Start: {outcome(search, search.trials()[0])}\n"
        f"Best: {outcome(search, best)}\n"
        f"That error is the lowest of several, so it flatters; its standard error is "
        f"{deviation:.2f} points.\n"
        f"Train with: tf-ssl fit --config {shlex.quote(str(search.folder / BEST))}"
    )
