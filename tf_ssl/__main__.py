"""Semi-supervised learning: many rows, few labels. See `tf-ssl COMMAND --help`."""

import argparse
import importlib
import sys
from collections.abc import Sequence

import tf_ssl

COMMANDS = {
    "fit": "train a model",
    "predict": "label new rows with a trained model",
    "export": "convert a model to SavedModel, LiteRT or ONNX",
    "attack": "measure a model's error under adversarial attack",
    "tune": "search for better settings",
    "reproduce": "run one of the thesis's or the slides' experiments",
    "generate": "draw pictures with a generative model",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser("tf-ssl", description=__doc__)
    parser.add_argument("--version", action="version", version=tf_ssl.__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1]).command
    return importlib.import_module(f"tf_ssl.{command}").main(argv[1:])


if __name__ == "__main__":
    sys.exit(main())
