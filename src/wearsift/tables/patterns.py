"""Names such as P1.flow or P1/flow.csv, taken apart by a pattern such as {asset}.{sensor}."""

import re
from functools import cache

from wearsift.errors import InputError, require_known

_ANYTHING = ("date", "day")  # they only tell the reader of the pattern what stands there
_LONGEST = 500  # characters of a name; matching takes time that grows with a power of this
_MOST_PARTS = 4


def parts_of(name: str, pattern: str, *, is_path: bool = False) -> dict[str, str] | None:
    """The `asset` and `sensor` that the pattern has, or None if the name does not fit it."""
    match = compiled(pattern, is_path).fullmatch(name) if len(name) <= _LONGEST else None
    return match and {role: part.strip() for role, part in match.groupdict().items()}


@cache
def compiled(pattern: str, is_path: bool) -> re.Pattern[str]:
    """Each part is as short as it can be, from the left. In a path, none holds a slash."""
    pattern = pattern.replace("\\", "/") if is_path else pattern
    pieces, any_letter = re.split(r"(\{[^{}]*\}|\*+)", pattern), "[^/]" if is_path else "."
    roles = [piece.strip("{}").lower().replace("component", "sensor") for piece in pieces[1::2]]
    if len(roles) > _MOST_PARTS or max(map(roles.count, ("asset", "sensor"))) > 1:
        raise InputError(
            f"the pattern {pattern!r} may have {{asset}} and {{sensor}} once each, and "
            f"{_MOST_PARTS} open parts in all"
        )
    expression = re.escape(pieces[0])
    for role, text in zip(roles, pieces[2::2], strict=True):
        if not role.startswith("*"):
            require_known(
                f"part of the pattern {pattern!r}:", role, ("asset", "sensor", *_ANYTHING)
            )
        named = role in ("asset", "sensor")
        expression += f"(?P<{role}>{any_letter}+?)" if named else f"{any_letter}*?"
        expression += re.escape(text)
    return re.compile(expression, re.IGNORECASE)
