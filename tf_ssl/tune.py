"""Search for better settings on validation rows. Those that you give stay fixed.

The same command resumes a search that was stopped, or joins one that is running as another worker.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal
from tf_ssl.errors import InputError

MAX_TRIALS = 1000  # a Gaussian process takes time cubic in them


def main(argv: Sequence[str] | None = None) -> int:
    parser = terminal.new_parser("tune", __doc__)
    terminal.add_settings(parser)
    add = parser.add_argument
    add("--trials", metavar="N", type=int, help="in all (default: 11, or one Hyperband sweep)")
    add(
        "--search",
        choices=["bayesian", "hyperband", "random"],
        default="bayesian",
        help="(default: bayesian)",
    )
    add("--out", metavar="DIR", type=Path, help="the search's folder (default: in runs/)")
    return terminal.execute(parser, _tune, argv)


def _tune(arguments: argparse.Namespace) -> None:
    from tf_ssl import isolation
    from tf_ssl.training import folder
    from tf_ssl.training.job import needs_tensorflow, prepare

    config = terminal.read_settings(arguments)
    isolation.require_one_machine(config)
    if arguments.trials is not None and not 1 <= arguments.trials <= MAX_TRIALS:
        raise InputError(f"Cannot run {arguments.trials} trials. Choose from 1 to {MAX_TRIALS:,}.")
    data = None if needs_tensorflow(config) else prepare(config).whole  # faults show at once
    terminal.start_tensorflow()
    from tf_ssl.search import HyperModel, words
    from tf_ssl.search.shared import Search

    hypermodel = HyperModel(config, data)
    usual = folder.default(hypermodel.config, hypermodel.data)
    out = arguments.out or usual.with_name(f"tune-{arguments.search}-{usual.name}")
    search = Search(hypermodel, out, arguments.search, arguments.trials)
    print(words.opening(search), flush=True)
    for trial in search.work():
        print(words.outcome(search, trial), flush=True)
    print(words.closing(search))


if __name__ == "__main__":
    sys.exit(main())
