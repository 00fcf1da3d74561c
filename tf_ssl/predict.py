"""Label new rows with a trained model. Writes row, label and confidence as CSV."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal
from tf_ssl.errors import InputError
from tf_ssl.settings.methods import require_classifier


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

    # Everything is checked and read first, so that no fault waits for TensorFlow.
    config, _ = folder.read_config(arguments.run)
    require_classifier(config.model)
    originals = [arguments.source, arguments.run / folder.HISTORY, config.data, config.test]
    out = arguments.out and _writable(arguments.out, originals)
    data = sources.read_inputs(arguments.source, folder.read_schema(arguments.run))
    terminal.start_tensorflow()
    from tf_ssl import predictions
    from tf_ssl.training.run import Run

    lines = predictions.table(Run.open(arguments.run), data.x, data.row_names)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        predictions.save_csv(out, lines)
        print(f"Saved {len(data.x):,} rows in {arguments.out}")
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # the same bytes as --out, in any locale
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            predictions.write_csv(sys.stdout, lines)
            sys.stdout.flush()
        except BrokenPipeError:  # `| head` has all that it wants; Python would flush again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    for note in (*data.notes, *predictions.notes_on_blanks(data.x)):
        print(note, file=sys.stderr)


def _writable(out: Path, originals: list[Path | str | None]) -> Path:
    path = out.expanduser().resolve()
    precious = {Path(original).expanduser().resolve() for original in originals if original}
    if path in precious or (path.exists() and not path.is_file()):
        raise InputError(f"Will not write over {out}. Give --out a new file's name.")
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".npz", ".json", ".yaml", ".keras"):
        raise InputError(f"Predictions are CSV, not {path.suffix}. Give --out a name in .csv.")
    return path


if __name__ == "__main__":
    sys.exit(main())
