"""Measure a classifier's error under adversarial attack. The defaults are the thesis's attack."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal
from tf_ssl.errors import InputError
from tf_ssl.robustness.kinds import NORMS, Attack
from tf_ssl.settings.methods import require_classifier


def main(argv: Sequence[str] | None = None) -> int:
    parser = terminal.new_parser("attack", __doc__)
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help="a folder that `fit` wrote")
    add("--norm", nargs="+", choices=["1", "2", "inf"], default=[], help="(default: all)")
    add(
        "--eps",
        nargs="+",
        type=float,
        default=[0.3],
        help="sizes, with white as 1 or in a column's deviations (default: 0.3)",
    )
    add(
        "--method",
        choices=list(NORMS),
        default="fgm",
        help="one gradient step (default), many, or one perturbation for all rows",
    )
    add("--steps", metavar="N", type=int, default=40, help="of pgd or universal (default: 40)")
    add("--clip", action="store_true", help="keep pixels between black and white")
    add("--true-labels", action="store_true", help="attack the true class, not the predicted")
    add("--data", metavar="SOURCE", help="the run's training data, if it has moved")
    scored = parser.add_mutually_exclusive_group()
    scored.add_argument("--test", metavar="SOURCE", help="rows to attack (default: the run's own)")
    scored.add_argument("--validation", action="store_true", help="attack its validation rows")
    return terminal.execute(parser, _attack, argv)


def _attack(arguments: argparse.Namespace) -> None:
    from tf_ssl.data import sources
    from tf_ssl.training import folder

    # A bad call should not wait for TensorFlow.
    attack = Attack(arguments.method, arguments.steps, arguments.clip, arguments.true_labels)
    attack.cases(arguments.norm, arguments.eps)
    config, _ = folder.read_config(arguments.run)
    require_classifier(config.model)
    schema = folder.read_schema(arguments.run)
    other = sources.read_test(arguments.test, schema, config.target) if arguments.test else None
    terminal.start_tensorflow()
    from tf_ssl.robustness import record, rows, scoring
    from tf_ssl.training.run import Run

    run, scored, training = Run.open(arguments.run), other, None
    if scored is None or attack.method == "universal":
        try:
            data = rows.own_data(run, arguments.data)
        except InputError as error:
            instead = "" if other else " Or attack other labelled rows with --test."
            raise InputError(f"{error}{instead}") from None
        scored, training = other or rows.held_out(data, arguments.validation), data.x
    traits = attack.traits() + ["validation"] * arguments.validation
    path = arguments.run / f"{record.name(traits, other)}.json"

    with folder.locked(arguments.run):
        earlier = record.read(path)
        print(f"Attacking {len(scored.x):,} rows with {attack.method}.", flush=True)
        outcomes = scoring.measure(run, scored, arguments.eps, arguments.norm, attack, training)
        print(record.write(path, earlier, outcomes, run))
    print(f"Saved in {path}, with the table and pictures beside it.")


if __name__ == "__main__":
    sys.exit(main())
