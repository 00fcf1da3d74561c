"""Train a model. The same command resumes a run that was stopped."""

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
    return terminal.execute(parser, _fit, argv)


def _fit(arguments: argparse.Namespace) -> None:
    config = terminal.read_settings(arguments)
    terminal.start_tensorflow()
    from tf_ssl.data import sources
    from tf_ssl.training import devices, folder, resolve
    from tf_ssl.training.train import train

    print(f"Training {config.model} on {devices.describe(config)}.", flush=True)
    config, data = resolve.load(config)
    print(sources.describe(resolve.visible(config, data)), flush=True)
    out = arguments.out or folder.default(config, data)
    was_finished = folder.is_finished(out)
    run = train(config, data, out)

    errors = [
        f"{name.capitalize().replace('_', ' ')} {value:.2f}%. "
        for name, value in run.metrics.items()
        if name.endswith("_error")
    ]
    print(f"{''.join(errors)}{'Already finished' if was_finished else 'Saved'} in {out}")


if __name__ == "__main__":
    sys.exit(main())
