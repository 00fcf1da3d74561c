"""What `fit` leaves beside a trained classifier: predictions.csv and the report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_ssl import predictions
from tf_ssl.data import sources
from tf_ssl.data.dataset import Dataset
from tf_ssl.settings.config import Config
from tf_ssl.training import devices, folder, resolve
from tf_ssl.training.run import Run
from tf_ssl.training.train import train

PREDICTIONS = "predictions.csv"


def train_and_report(
    config: Config | Mapping[str, Any] | str,
    data: Any = None,
    out: str | Path | None = None,
    *,
    report: bool = True,
    verbose: bool = True,
) -> Run:
    """`train`, then whichever of predictions.csv and the report the run folder still lacks.

    Without `out`, the folder is the one in runs/ that `tf-ssl fit` would choose.
    """
    devices.strategy(config)  # workers must meet before the data is loaded
    config, data = resolve.load(config, data)
    out = Path(out or folder.default(config, data))
    run = train(config, data, out, verbose=verbose)
    if config.method.classifies and run.folder:  # of several workers, only the chief has one
        with folder.locked(out):
            _write_missing(run, data, out, report, verbose)
    return run


def _write_missing(run: Run, data: Dataset, out: Path, with_report: bool, verbose: bool) -> None:
    def say(text: str) -> None:
        if verbose:
            print(text, flush=True)

    if data.name is None and not (out / PREDICTIONS).exists():
        lines = predictions.table(run, data.x, sources.row_names(data))
        predictions.save_csv(out / PREDICTIONS, lines)
        say(f"Wrote {out / PREDICTIONS}")
        if note := predictions.note_on_blanks(data.x):
            say(note)
    if with_report:
        from tf_ssl import report  # its libraries take a while to load

        if not all((out / name).exists() for name in (report.PAGE, report.LABEL_NEXT)):
            report.write(run, data, out, say)
            say(f"Wrote {out / report.PAGE}")
