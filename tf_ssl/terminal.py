"""What the commands share: fit's options, a quiet start, and failures as one message."""

import argparse
import errno
import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tf_ssl.errors import Diverged, InputError
from tf_ssl.settings.methods import DEFAULT, METHODS

if TYPE_CHECKING:
    from tf_ssl.settings.config import Config


def new_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    plain = argparse.RawDescriptionHelpFormatter
    return argparse.ArgumentParser(f"tf-ssl {command}", None, description, formatter_class=plain)


def execute(
    parser: argparse.ArgumentParser,
    action: Callable[[argparse.Namespace], None],
    argv: Sequence[str] | None,
) -> int:
    """Run a command, and return its exit status: 2 for a bad call or input, 1 for a failed run."""
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a class's letters
    try:
        action(arguments)
    except InputError as error:
        return _fail(str(error), 2)
    except Diverged as error:
        remedy = "Lower learning_rate or that term's weight. Any earlier checkpoint is kept."
        return _fail(f"{error} {remedy}", 1)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return _fail(f"{error.strerror}. Free some space; the same command then resumes.", 1)
        return _fail(f"{error}. Check the path and its permissions.", 2)
    except MemoryError:
        return _fail("Out of memory. Use fewer rows, smaller batches or a smaller network.", 1)
    except KeyboardInterrupt:
        return _fail("Stopped. The same command goes on from what was saved.", 130)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"tf-ssl: {message}", file=sys.stderr)
    return status


def start_tensorflow() -> None:
    """Import TensorFlow without its start-up messages, some of which obey no log level."""
    stderr, is_first = os.dup(2), "tensorflow" not in sys.modules
    gc.disable()  # the import makes many objects that stay, and collecting costs a second
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            import tensorflow as tf

            tf.config.list_physical_devices()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            if is_first:
                gc.freeze()
            gc.enable()
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


_OPTIONS = {
    "model": ("NAME", str, f"one of the models below (default: {DEFAULT})"),
    "data": ("SOURCE", str, "a file, a folder or a TensorFlow Datasets name (default: mnist)"),
    "target": ("COLUMN", str, "a table's label column; a blank cell means unlabelled"),
    "labels": ("N", int, "hide all but N labels (default: 100 of a named set, all of a file's)"),
    "test": ("SOURCE", str, "labelled rows to measure the error on"),
    "seed": ("S", int, "fixes the split, the weights and the noise (default: 0)"),
    "epochs": ("E", int, "passes over the data; the whole schedule scales with it"),
    "minutes": ("M", float, "the wall time that auto aims for (default: 5)"),
}


def add_settings(parser: argparse.ArgumentParser) -> None:
    for name, (metavar, kind, text) in _OPTIONS.items():
        parser.add_argument(f"--{name}", metavar=metavar, type=kind, help=text)
    parser.add_argument("--config", metavar="FILE", help="settings in YAML, such as a run's own")
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="extend",
        nargs="+",
        default=[],
        help="any other setting, such as widths=[500,250]; `python -m tf_ssl.settings` lists them",
    )
    rows = (f"  {name:<21}{method.summary}" for name, method in METHODS.items())
    parser.epilog = "\n".join(["models:", *rows])


def read_settings(arguments: argparse.Namespace) -> Config:
    """The options of `add_settings`. The command line beats --config."""
    import yaml

    from tf_ssl.settings.config import RECORD, Config, read_yaml
    from tf_ssl.training.folder import migrated

    settings = read_yaml(arguments.config) if arguments.config else {}
    record = settings.pop(RECORD, None)
    settings = migrated(settings, record, arguments.config)
    for assignment in arguments.set:
        name, equals, text = assignment.partition("=")
        try:
            value = yaml.safe_load(f"[{text}]" if "," in text and "[" not in text else text)
        except yaml.YAMLError, ValueError:  # the second for an impossible date
            equals = ""
        if not equals:
            raise InputError(f"Cannot read --set {assignment}. Write it as KEY=VALUE.")
        settings[name.strip()] = value
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    return Config(**settings | {name: v for name, v in options.items() if v is not None})
