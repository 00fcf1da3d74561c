"""Run an experiment, and print our figures beside the published ones. The same command resumes."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tf_ssl import terminal
from tf_ssl.experiments import definition
from tf_ssl.settings.config import read_yaml


def main(argv: Sequence[str] | None = None) -> int:
    parser = terminal.new_parser("reproduce", __doc__)
    add = parser.add_argument
    add("experiment", metavar="EXPERIMENT", help="one of those below, or a YAML file of your own")
    add("--seeds", metavar="N", type=int, help="only the first N seeds")
    add("--epochs", metavar="E", type=int, help="a shorter schedule, with a table of its own")
    add("--only", metavar="NAME", nargs="+", default=[], help="only these rows and columns")
    add(
        "--out",
        metavar="DIR",
        type=Path,
        default=Path("runs", "reproduce"),
        help="for the run folders, which experiments share (default: runs/reproduce)",
    )
    add("--results", metavar="DIR", type=Path, help="for results and tables (default: in --out)")
    add("--adopt", metavar="RUN", type=Path, nargs="+", default=[], help="reuse runs that match")
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--estimate", action="store_true", help="say how long it takes, and stop")
    extent.add_argument("--no-training", action="store_true", help="use finished runs only")
    listed = (f"  {n:<21}{read_yaml(p)['title']}" for n, p in definition.available().items())
    parser.epilog = "\n".join(["experiments:", *listed])
    return terminal.execute(parser, _reproduce, argv)


def _reproduce(arguments: argparse.Namespace) -> None:
    experiment = definition.load(arguments.experiment)
    configs = experiment.configs(arguments.epochs, arguments.seeds, arguments.only)
    print(experiment.title, experiment.about.strip(), sep="\n", flush=True)
    terminal.start_tensorflow()
    from tf_ssl.experiments import estimate, page
    from tf_ssl.experiments.runner import Runner, machine

    runner = Runner(experiment, arguments.out, arguments.results or arguments.out / "results")
    for config in experiment.configs(arguments.epochs):  # all that share the table
        runner.require_current(config)
    for source in arguments.adopt:
        adopted = runner.adopt(source, configs)
        print(f"Adopted {source}." if adopted else f"Left {source}: it is no run that is lacking.")
    lacking = [config for config in configs if not runner.is_measured(config)]
    untrained = [config for config in lacking if not runner.is_trained(config)]
    print(f"Runs: {len(configs)}, of which {len(untrained)} need training.")
    if arguments.no_training:
        lacking = [config for config in lacking if config not in untrained]
    elif untrained:
        here = machine(untrained[0])
        duration = estimate.in_words(estimate.seconds(untrained, runner.runs, here))
        print(f"Training will take about {duration} on {here}. --seeds and --epochs shorten it.")
    if arguments.estimate:
        return

    for number, config in enumerate(lacking, start=1):
        print(f"Run {number} of {len(lacking)}: {definition.run_name(config)}", flush=True)
        runner.complete(config)
        if number < len(lacking):
            runner.write_page()
    path = runner.write_page()
    cells = page.gather(experiment, runner.results, arguments.epochs)
    print("", page.section(experiment, cells), "", page.LEGEND, f"Saved in {path}", sep="\n")


if __name__ == "__main__":
    sys.exit(main())
