"""Measured tables go into the docs between markers, and the text around them stays."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fill(page: str, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    path, marked = DOCS / page, rf"(?s)(?<=<!-- {re.escape(name)} -->\n).*?(?=<!-- end -->)"
    filled, found = re.subn(marked, lambda _: text + "\n", path.read_text(), count=1)
    if not found:
        raise ValueError(f"{path} needs the marker <!-- {name} -->")
    path.write_text(filled)
