"""The options that some files need, as far as their names and first rows show them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wearsift.tables.batches import Input
from wearsift.tables.files import tables_in
from wearsift.tables.layout import QUALITY_NAMES, UNIT_NAMES, Sample
from wearsift.tables.options import TableOptions
from wearsift.tables.sheet import Sheet

_DATED = re.compile(r"(.*?)[-_ ]?(?:\d{4}-?\d\d-?\d\d|\d{4}-\d\d)[-\dT_]*")
_LOOKED_AT = 4  # files of a folder


def guessed_options(paths: Sequence[Path], options: TableOptions) -> dict[str, str]:
    """Only those that the user left out."""
    files = [file.path for file in Input(paths, options, {}).files]
    plain = replace(options, file_pattern=None, value=options.tag and options.value)
    some = files[:: max(1, len(files) // _LOOKED_AT)][:_LOOKED_AT] + files[-1:]
    sheets = [Input([file], plain, {}).first_sheet() for file in dict.fromkeys(some)]
    found = {"time": Sample(sheets[0], options).time()}
    plain = replace(plain, time=found["time"])
    first = Sample(sheets[0], replace(options, time=found["time"]))
    found |= {} if options.tag or "sensor" in options.in_paths else first.long()
    if "tag" not in found and not options.has_assets:
        found["asset"] = first.asset()
    if len(paths) == 1 and paths[0].is_dir() and options.file_pattern is None:
        names = [file.relative_to(paths[0]) for file in tables_in(paths[0])]
        named = options.has_assets or any(map(found.get, ("asset", "tag_pattern")))
        long = bool(options.tag or "tag" in found)
        found["file_pattern"] = _file_pattern(names, sheets, plain, named=named, long=long)
        flags = [name for key, name in first.free.items() if key in QUALITY_NAMES]
        if flags and "{sensor}" in (found["file_pattern"] or ""):
            found["quality"] = flags[0]
    return {name: value for name, value in found.items() if value and not getattr(options, name)}


def _file_pattern(
    names: list[Path], sheets: list[Sheet], options: TableOptions, *, named: bool, long: bool
) -> str | None:
    """`named` says that the rows name their asset already."""
    depths, suffixes = {len(name.parts) for name in names}, {name.suffix for name in names}
    if len(names) < 2 or len(depths) > 1 or len(suffixes) > 1 or max(depths) > 2:
        return None
    times = {part.strip().casefold() for part in (options.time or "").split(",")}
    columns = {frozenset(Sample(sheet, options).free.keys() - times) for sheet in sheets}
    alike = len(columns) == 1
    lone = not long and all(len(own - QUALITY_NAMES - UNIT_NAMES) == 1 for own in columns)
    dated = [_DATED.fullmatch(name.stem) for name in names]
    by_day, suffix = all(dated), names[0].suffix
    role = "sensor" if lone and not by_day else "asset" if alike and not named else None
    if depths == {2}:
        if role == "sensor":
            return f"{'*' if named else '{asset}'}/{{sensor}}{suffix}"
        return f"{{{role or 'component'}}}/*{suffix}" if role or not (alike or long) else None
    if role is None or not by_day:
        return role and f"{{{role}}}{suffix}"
    # Such as P1_2026-03-01.csv: the sign before the date ends the name.
    signs = {match[0][match.end(1)] for match in dated if match}
    several = len({match[1] for match in dated if match}) > 1
    return (
        f"{{asset}}{signs.pop()}2*{suffix}"
        if several and len(signs) == 1 and signs <= set("-_ ")
        else None
    )
