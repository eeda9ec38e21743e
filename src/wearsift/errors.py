"""Failures that users can act on: each is shown as one message, with no traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """A file, column, key or value is wrong. The message names it."""


class Declined(InputError):
    """A method cannot take this problem. A study records the reason and goes on."""


class Diverged(Declined):
    """Training left the finite numbers, so there is no score to give."""


class Undefined(ValueError):
    """A metric has no value on these rows. A study records the reason and goes on."""


def require_known(kind: str, name: object, known: Iterable[str]) -> None:
    """Refuse a name that is not known, and offer the nearest one."""
    choices = list(known)
    if name in choices:
        return
    nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    raise InputError(f"unknown {kind} {name!r}; {hint}")


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
