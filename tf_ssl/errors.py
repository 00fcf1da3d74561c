"""The failures that a command reports in one message, with no traceback."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """A bad call or bad input. The message names the cause and the remedy."""


class Diverged(ArithmeticError):
    """A loss term stopped being finite."""


@contextmanager
def refusing(fault: str, remedy: str) -> Iterator[None]:
    """Around a library that reads a file: each has a dozen error types for a damaged one."""
    try:
        yield
    except InputError, ImportError, PermissionError, MemoryError:  # not the content's fault
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".")[:500] or type(error).__name__
        raise InputError(f"{fault} ({cause}). {remedy}.") from error


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name, with the nearest right one."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed(names, 80, str)}.")


def listed(items: Sequence[Any], most: int = 8, shown: Callable[[Any], str] = repr) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + more
