"""Time tf_ssl against its bare matrix products, a plain Keras port and its peers."""

import argparse
import pkgutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import yaml

from benchmarks.options import Options
from tf_ssl import terminal
from tf_ssl.errors import InputError, unknown
from tf_ssl.settings import methods

RESULTS = Path(__file__).parents[1] / "docs" / "results" / "speed.json"
SECTIONS = {
    "steps": "benchmarks.steps:steps",
    "generative": "benchmarks.steps:generative",
    "convolutions": "benchmarks.steps:convolutions",
    "shapes": "benchmarks.steps:shapes",
    "command": "benchmarks.command:command",
    "features": "benchmarks.features:features",
    "peers": "benchmarks.peers:per_step",
    "time-to-error": "benchmarks.peers:time_to_error",
}
NEED_A_PEER = ("peers", "time-to-error")
COUNTS = {
    "rounds": "turns that each contender takes",
    "epochs": "of the command section's run",
    "error_epochs": "of each time-to-error run",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("sections", metavar="SECTION", nargs="*", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--save", action="store_true", help=f"merge the figures into docs/results/{RESULTS.name}")
    add("--models", metavar="NAME", nargs="+", default=[], help="time only these")
    add("--peer-python", metavar="PATH", type=Path, help="the Python that has LAMDA-SSL")
    add("--set", metavar="KEY=VALUE", nargs="+", default=[], help="settings for every model")
    for name, text in COUNTS.items():
        default = getattr(Options, name)
        flag, text = f"--{name.replace('_', '-')}", f"{text} (default: {default})"
        add(flag, metavar="N", type=int, default=default, help=text)
    return terminal.execute(parser, _measure, argv)


def _measure(arguments: argparse.Namespace) -> None:
    options = _options(arguments)
    terminal.start_tensorflow()
    from benchmarks import record

    conditions = record.conditions()
    print(record.listed(conditions))
    for section in arguments.sections or SECTIONS:
        print(f"\n{section}", flush=True)
        if section in NEED_A_PEER and not options.peer_python:
            print("  left out, for want of --peer-python")
            continue
        start = time.perf_counter()
        for row, figures in pkgutil.resolve_name(SECTIONS[section])(options):
            print(f"  {row}: {record.listed(record.rounded(figures))}", flush=True)
            if arguments.save:
                record.save(RESULTS, section, row, record.rounded(figures), conditions)
        print(f"  ({time.perf_counter() - start:.0f} s)", flush=True)


def _options(arguments: argparse.Namespace) -> Options:
    peer = arguments.peer_python
    for section in arguments.sections:
        if section not in SECTIONS:
            raise unknown("section", section, SECTIONS)
    if not peer.is_file() if peer else set(NEED_A_PEER) & set(arguments.sections):
        raise InputError("Give --peer-python a Python with LAMDA-SSL; see benchmarks/README.md.")
    for name in arguments.models:
        methods.find(name)
    counts = {name: getattr(arguments, name) for name in COUNTS}
    if min(counts.values()) < 1:
        raise InputError("Rounds and epochs must be at least 1.")
    if arguments.save and arguments.set:
        raise InputError("Saved figures are for the default settings. Leave out --set or --save.")
    try:
        pairs = (assignment.split("=", 1) for assignment in arguments.set)
        settings = {name: yaml.safe_load(text) for name, text in pairs}
    except ValueError, yaml.YAMLError:
        raise InputError("Cannot read --set. Write each setting as KEY=VALUE.") from None
    return Options(arguments.models, peer_python=peer, settings=settings, **counts)


if __name__ == "__main__":
    sys.exit(main())
