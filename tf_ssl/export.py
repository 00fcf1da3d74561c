"""Convert a classifier, with its preprocessing and class names, to run without tf_ssl."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal
from tf_ssl.settings.methods import require_classifier


def main(argv: Sequence[str] | None = None) -> int:
    parser = terminal.new_parser("export", __doc__)
    parser.add_argument("run", metavar="RUN", type=Path, help="a folder that `fit` wrote")
    parser.add_argument("--format", required=True, choices=("savedmodel", "litert", "onnx"))
    parser.add_argument("--out", metavar="FOLDER", type=Path, help="(default: RUN/FORMAT)")
    return terminal.execute(parser, _export, argv)


def _export(arguments: argparse.Namespace) -> None:
    from tf_ssl.training import folder

    # A wrong folder should not wait for TensorFlow.
    require_classifier(folder.read_config(arguments.run)[0].model)
    terminal.start_tensorflow()
    from tf_ssl import exporting
    from tf_ssl.training.run import Run

    out = arguments.out or arguments.run / arguments.format
    path, gap = exporting.export(Run.open(arguments.run), arguments.format, out)
    print(f"In its own runtime, its probabilities differ from Keras's by {gap:.1g} at most.")
    print(f"The class names and the inputs are described in {out / exporting.ABOUT}")
    print(f"Saved in {path}")


if __name__ == "__main__":
    sys.exit(main())
