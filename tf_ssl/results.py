"""What `fit` leaves beside a trained classifier: predictions.csv and the report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tf_ssl import predictions
from tf_ssl.settings.config import Settings
from tf_ssl.training import folder
from tf_ssl.training.job import Job, prepare
from tf_ssl.training.run import Run
from tf_ssl.training.train import carry_out

PREDICTIONS = "predictions.csv"


def train_and_report(
    config: Settings,
    data: Any = None,
    out: str | Path | None = None,
    *,
    report: bool = True,
    verbose: bool = True,
) -> Run:
    """`train`, then whichever of predictions.csv and the report the run folder still lacks.

    Without `out`, the folder is the one in runs/ that `tf-ssl fit` would choose.
    """
    job = prepare(config, data)
    return produce(job, out or folder.default(job.given, job.data), report, verbose)


def produce(job: Job, out: str | Path, with_report: bool, verbose: bool = True) -> Run:
    def say(text: str) -> None:
        if verbose:
            print(text, flush=True)

    run = carry_out(job, out, verbose=verbose)
    if job.given.method.classifies and run.folder:  # of several workers, only the chief has one
        with folder.locked(run.folder):
            _write_missing(run, job, run.folder, with_report, say)
    return run


def _write_missing(
    run: Run, job: Job, out: Path, with_report: bool, say: Callable[[str], None]
) -> None:
    if job.whole.name is None and not (out / PREDICTIONS).exists():
        lines = predictions.table(run, job.whole.x, job.whole.row_names)
        predictions.save_csv(out / PREDICTIONS, lines)
        say(f"Wrote {out / PREDICTIONS}")
        for note in predictions.notes_on_blanks(job.whole.x):
            say(note)
    if with_report:
        from tf_ssl import report  # its libraries take a while to load

        if not all((out / name).exists() for name in (report.PAGE, report.LABEL_NEXT)):
            report.write(run, job, out, say)
            say(f"Wrote {out / report.PAGE}")
