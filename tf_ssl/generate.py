"""Draw pictures with a generative model, into its run folder. By default, a grid of samples."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal
from tf_ssl.errors import InputError

MAX_COUNT = 32
PATHS = ("linear", "norm-preserving")


def main(argv: Sequence[str] | None = None) -> int:
    parser = terminal.new_parser("generate", __doc__)
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help="a folder that `fit` wrote")
    add("--samples", action="store_true", help="samples, even beside other requests")
    add("--class", dest="classes", metavar="NAME", nargs="+", help="samples of these classes")
    add("--reconstructions", action="store_true", help="pictures, encoded and decoded")
    add("--interpolations", nargs="?", const=PATHS[0], choices=PATHS, help="walks between them")
    add("--edit", metavar="ATTRIBUTE", nargs="+", help="add ink, slant or a class to pictures")
    add("--filters", metavar="RUN", type=Path, nargs="*", help="an sdae's, and these runs' too")
    add("--features", action="store_true", help="the encoder's output for every row")
    add("--judge", metavar="FILE", nargs="?", const="", help="score samples; FILE keeps the judge")
    add("--count", metavar="N", type=int, default=10, help="pictures in a row (default: 10)")
    add("--seed", metavar="S", type=int, default=0, help="picks the pictures (default: 0)")
    add("--data", metavar="SOURCE", help="where the run's data lies now, if it has moved")
    return terminal.execute(parser, _generate, argv)


def _generate(asked: argparse.Namespace) -> None:
    from tf_ssl.generation import abilities
    from tf_ssl.training import folder

    if not (1 <= asked.count <= MAX_COUNT and 0 <= asked.seed < 2**31):
        raise InputError(f"Give --count from 1 to {MAX_COUNT}, and --seed from 0 to {2**31 - 1}.")
    config, _ = folder.read_config(asked.run)
    draw, redraw = "draw samples", "encode and decode"
    jobs: list[tuple] = []  # what the model must be able to do, Studio's method, its arguments
    jobs += [(draw, "samples")] * asked.samples
    jobs += [(draw, "of_class", name) for name in asked.classes or ()]
    jobs += [(redraw, "reconstructions")] * asked.reconstructions
    jobs += [(redraw, "interpolations", asked.interpolations)] * bool(asked.interpolations)
    jobs += [(redraw, "edit", attribute) for attribute in asked.edit or ()]
    jobs += [("show filters", "filters", asked.filters)] * (asked.filters is not None)
    jobs += [("give features", "features")] * asked.features
    jobs += [(draw, "judge", asked.judge and Path(asked.judge))] * (asked.judge is not None)
    if not jobs:
        jobs = [("show filters", "filters") if config.model == "sdae" else (draw, "samples")]

    # A request that cannot be met should not wait for TensorFlow.
    for action, *_ in jobs:
        abilities.require(config, action)
    for other in asked.filters or ():
        abilities.require(folder.read_config(other)[0], "show filters")
    if asked.classes:
        abilities.require_conditional(config)
    terminal.start_tensorflow()
    from tf_ssl.generation.studio import Studio

    studio = Studio(asked.run, asked.data, asked.count, asked.seed)
    for _, method, *arguments in jobs:
        print(getattr(studio, method)(*arguments), flush=True)


if __name__ == "__main__":
    sys.exit(main())
