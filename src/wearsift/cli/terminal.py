"""Plain text for the terminal."""

import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """One line, with no control character that a name in a file could slip to the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def say(text: str = "") -> None:
    print(printable(text))


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  " + "  ".join(map(str.ljust, line, widths)).rstrip())


def quoted(*arguments: object) -> str:
    """A command as the user's shell needs it typed."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(list(map(str, arguments)))
