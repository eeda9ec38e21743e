"""Which of a historian's quality flags mean a good reading."""

import re
from collections.abc import Collection, Mapping

_GOOD = re.compile(r"|(good|valid|ok)(\b|_|non).*")
_BAD = re.compile(r"bad|uncertain|questionable|doubt|suspect|invalid|fail|error|stale|not\b")
_OPC_GOOD = range(192, 220)  # in OPC Classic, where 0 is bad. In OPC UA, 0 is good


def good_flags(counts: Mapping[str, int]) -> list[str]:
    """The flags that say so themselves or, where none does, the commonest that may be good."""
    flags = sorted(filter(None, counts), key=counts.__getitem__, reverse=True)
    plain = [flag for flag in flags if is_good(flag, ())]
    return plain or [flag for flag in flags if not _BAD.search(flag)][:1]


def is_good(flag: str, learned: Collection[str]) -> bool:
    """A flag is in lower case. An empty one is no objection."""
    opc = flag.isascii() and flag.isdigit() and len(flag) == 3 and int(flag) in _OPC_GOOD
    return flag in learned or opc or bool(_GOOD.fullmatch(flag))
