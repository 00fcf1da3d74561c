"""Label new rows with a trained model. Writes row, label and confidence as CSV."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal
from tf_ssl.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    parser = terminal.new_parser("predict", __doc__)
    parser.add_argument("run", metavar="RUN", type=Path, help="a folder that `fit` wrote")
    parser.add_argument(
        "source", metavar="SOURCE", type=Path, help="a table, an NPZ file, a picture or a folder"
    )
    parser.add_argument(
        "--out", metavar="FILE.csv", type=Path, help="where to write (default: standard output)"
    )
    return terminal.execute(parser, _predict, argv)


def _predict(arguments: argparse.Namespace) -> None:
    from tf_ssl.data import sources
    from tf_ssl.training import folder

    out = arguments.out and arguments.out.resolve()
    if out and out.exists() and (not out.is_file() or out == arguments.source.resolve()):
        raise InputError(f"Will not write over {arguments.out}. Give --out a new file's name.")
    folder.read_config(arguments.run)  # a wrong folder should not wait for TensorFlow
    terminal.start_tensorflow()
    from tf_ssl import predictions
    from tf_ssl.training.run import Run

    run = Run.open(arguments.run)
    run.require_classifier()
    x, names = sources.read_inputs(arguments.source, run.schema)
    lines = predictions.table(run, x, names)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        predictions.save_csv(out, lines)
        print(f"Saved {len(x):,} rows in {arguments.out}")
    else:
        try:
            predictions.write_csv(sys.stdout, lines)
            sys.stdout.flush()
        except BrokenPipeError:  # `| head` has all that it wants; Python would flush again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if note := predictions.note_on_blanks(x):
        print(note, file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
