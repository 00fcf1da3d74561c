"""Train a model, label every row and write a report. The same command resumes a stopped run."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal


def main(argv: Sequence[str] | None = None) -> int:
    parser = terminal.new_parser("fit", __doc__)
    terminal.add_settings(parser)
    parser.add_argument(
        "--out", metavar="RUN", type=Path, help="the run folder (default: in runs/)"
    )
    parser.add_argument("--no-report", action="store_true", help="skip report.html")
    return terminal.execute(parser, _fit, argv)


def _fit(arguments: argparse.Namespace) -> None:
    started = time.monotonic()
    config = terminal.read_settings(arguments)
    from tf_ssl.data import summary
    from tf_ssl.training import folder
    from tf_ssl.training.job import needs_tensorflow, prepare

    # A user's file is read first, so that its faults do not wait for TensorFlow.
    job = None if needs_tensorflow(config) else prepare(config)
    terminal.start_tensorflow()
    from tf_ssl import results
    from tf_ssl.training import devices

    print(f"Training {config.model} on {devices.describe(config)}.", flush=True)
    job = (job or prepare(config))._replace(started=started)
    print(summary.describe(job.data), flush=True)
    out = (arguments.out or folder.default(job.given, job.data)).expanduser()
    was_finished = folder.is_finished(out)
    run = results.produce(job, out, with_report=not arguments.no_report)

    errors = [
        f"{name.capitalize().replace('_', ' ')} {value:.2f}%. "
        for name, value in run.metrics.items()
        if name.endswith("_error")
    ]
    where = f"in {out}" if run.folder else "by the chief"
    print(f"{''.join(errors)}{'Already finished' if was_finished else 'Saved'} {where}")


if __name__ == "__main__":
    sys.exit(main())
