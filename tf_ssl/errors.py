"""The failures that a command reports in one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A bad call or bad input. The message names the cause and the remedy."""


class Diverged(ArithmeticError):
    """A loss term stopped being finite."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name, with the nearest right one."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(names[:80]) + (", ..." if len(names) > 80 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed}.")
