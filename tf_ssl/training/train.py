"""The one training path."""

import statistics
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras

from tf_ssl import models
from tf_ssl.data import batches, scaling
from tf_ssl.data.dataset import Dataset
from tf_ssl.settings.config import Config, Settings
from tf_ssl.training import checkpoint, cluster, devices, folder, pace, resolve
from tf_ssl.training.callbacks import Progress, Record, Save
from tf_ssl.training.job import Job, prepare
from tf_ssl.training.run import Run, in_batches, traced


def train(
    config: Settings,
    data: Any = None,
    out: str | Path | None = None,
    *,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: bool = True,
) -> Run:
    """Train a model, or resume it, or open it if `out` already holds the finished run.

    Args:
        config: A Config, a dictionary of settings, or a model's name.
        data: A name or a path, `(x, y)` with -1 or a missing value where unlabelled, or a
            tf.data.Dataset of such pairs. By default, `config.data` or else MNIST.
        out: The run folder. Without one, nothing is written. Among workers, only the chief's
            is used.
        callbacks: Keras callbacks. Their logs have `validation_error` on scored epochs.
        verbose: Show progress.
    """
    return carry_out(prepare(config, data), out, callbacks, verbose)


def carry_out(
    job: Job,
    out: str | Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: bool = True,
) -> Run:
    """`train`, for a job that is prepared already."""
    given, data = job.given, job.data
    strategy = devices.strategy(given)
    out = Path(out).expanduser() if out is not None and cluster.is_chief(strategy) else None
    with devices.memory_errors(), cluster.run_folder(strategy, out) as past:
        cluster.require_same_run(strategy, given, data)
        stored = folder.started_with(past, given, data) if past else None
        if past and folder.is_finished(past):
            return replace(Run.open(past), folder=out)
        model = create(stored, data, scaling.fit(data)) if stored else build(given, data)

        def write_config() -> None:
            if out:
                folder.write_config(out, model.config, given, data)

        most_epochs, pacing = model.config.epochs, list[keras.callbacks.Callback]()
        if isinstance(model, models.Auto):
            if verbose:
                print(*model.config.reasons, sep="\n", flush=True)
            pacing.append(pace.Replay())
            if not stored and "epochs" not in given.given():
                pacing.append(pace.Clock(model, data, job.started, write_config))
        if not stored:
            write_config()
        history = checkpoint.restore(past / folder.CHECKPOINT, model) if past else []
        # The clock comes last, so that no other callback can undo its stop.
        _fit(model, data, most_epochs, history, out, [*callbacks, *pacing], verbose)
        run = Run(model.config, data.schema, model.exports(), {}, history, out)
        run.metrics = _metrics(run, data, steps=int(model.optimizer.iterations.numpy()))
        if out:
            run.save(out)
            (out / folder.CHECKPOINT).unlink(missing_ok=True)
    return run


def build(config: Config, data: Dataset) -> models.Model:
    """The compiled model that `train` fits to `data`."""
    scaler = scaling.fit(data)
    return create(resolve.resolve(config, data, scaler), data, scaler)


def create(config: Config, data: Dataset, scaler: keras.Model) -> models.Model:
    """`build`, once every setting is resolved."""
    rows, classes = len(data.x), len(data.schema.classes)
    steps = config.epochs * batches.steps_per_epoch(rows, config)
    shape = data.x.shape[1:]
    with devices.strategy(config).scope():
        model = models.create(config, shape, classes, rows=rows, steps=steps, scaling=scaler)
        model.compile()
    return model


def _fit(
    model: models.Model,
    data: Dataset,
    epochs: int,
    history: checkpoint.History,
    out: Path | None,
    callbacks: Sequence[keras.callbacks.Callback],
    verbose: bool,
) -> None:
    if history and verbose:
        print(f"Resuming after epoch {len(history)}.", flush=True)
    with closing(Progress(len(history))) as progress:
        ours = [cluster.StartAlike(), Record(history, _scorer(model, data))]
        ours += [Save(out, history)] if out else []
        ours += [progress] if verbose else []
        model.fit(
            data.x,
            data.y,
            initial_epoch=len(history),
            epochs=epochs,
            callbacks=[*ours, *callbacks],
            verbose=0,
        )
    checkpoint.require_finite(model)


def _scorer(model: models.Model, data: Dataset) -> Callable[[], dict[str, float]]:
    """Validation rows come first, so that a run under development does not show test errors."""
    name, rows = ("validation", data.validation) if data.validation else ("test", data.test)
    if rows is None or not model.config.method.classifies:
        return dict
    classify = traced(model, model.row_shape)

    def score() -> dict[str, float]:
        if model.is_pretraining():
            return {}
        return {f"{name}_error": rows.error(in_batches(classify, rows.x).argmax(axis=1))}

    return score


def _metrics(run: Run, data: Dataset, steps: int) -> dict[str, Any]:
    """Errors are the stored model's, in percent."""
    held_out = {"test_error": data.test, "validation_error": data.validation}
    return {
        name: rows.error(run.probabilities(rows.x).argmax(axis=1))
        for name, rows in held_out.items()
        if rows and run.config.method.classifies
    } | {
        "labels": len(data.labelled),
        "rows": len(data.x),
        "steps": steps,
        "train_seconds": round(sum(row["seconds"] for row in run.history), 2),
        "step_ms": round(statistics.median(row["step_ms"] for row in run.history), 3),
    }
