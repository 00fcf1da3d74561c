"""Train a model, label every row and write a report. The same command resumes a stopped run."""

import argparse
import sys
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
    config = terminal.read_settings(arguments)
    from tf_ssl.data import sources

    # A user's file is read first, so that its faults do not wait for TensorFlow.
    data, path = None, Path(config.data or "mnist").expanduser()
    if config.data and (path.exists() or path.suffix[1:].isalpha()):
        data = sources.read(config.data, config.target, config.test)
        if config.method.classifies:
            sources.require_classes(data)
    terminal.start_tensorflow()
    from tf_ssl.results import train_and_report
    from tf_ssl.training import devices, folder, resolve

    print(f"Training {config.model} on {devices.describe(config)}.", flush=True)
    devices.strategy(config)  # workers must meet before the data is loaded
    config, data = resolve.load(config, data)
    print(sources.describe(resolve.visible(config, data)), flush=True)
    out = arguments.out or folder.default(config, data)
    was_finished = folder.is_finished(out)
    run = train_and_report(config, data, out, report=not arguments.no_report)

    errors = [
        f"{name.capitalize().replace('_', ' ')} {value:.2f}%. "
        for name, value in run.metrics.items()
        if name.endswith("_error")
    ]
    where = f"in {out}" if run.folder else "by the chief"
    print(f"{''.join(errors)}{'Already finished' if was_finished else 'Saved'} {where}")


if __name__ == "__main__":
    sys.exit(main())
