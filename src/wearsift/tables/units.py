"""Units of measurement, in a column's name or after each of its numbers."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import InputError
from wearsift.tables.options import column_key

# After a space, any short word is a unit. With no space, 12A is as likely a name as a current.
_WITH_UNIT = (
    r"^\s*(?P<number>[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?)"
    r"(?:[\s\x{a0}\x{202f}]+(?P<apart>[\pL°%‰℃℉][^\s]{0,11}|1/\pL+)|(?P<joined>[°º%‰℃℉][^\s]{0,5}"
    r"|\pL+\pN?/\pL+\pN?|[kmM]?(?:bar|Pa|Wh|W|Hz|V)|mA|mm|kg|Nm|rpm|RPM|psi|ppm))\s*$"
)
_PREFIXES = ("m", "k", "K", "M", "G", "µ", "u")


def in_name(name: str) -> str | None:
    """Such as the bar of "Pressure [bar]". XMEAS(1) has none."""
    match = re.search(r"[(\[]\s*([^()\[\]]{1,16}?)\s*[)\]]\s*$", name)
    return match[1] if match and not match[1].replace(".", "").isdigit() else None


def without_units(
    cells: pa.ChunkedArray, owners: np.ndarray
) -> tuple[pa.ChunkedArray, dict[int, str]]:
    """Take its unit off each number, for each owner whose numbers mostly have one and the same.

    So "503 Error" among plain numbers stays text.
    """
    cells = cells.cast(pa.string())
    found = pc.extract_regex(cells, _WITH_UNIT).combine_chunks()
    if found.null_count == len(found):
        return cells, {}
    numbers, apart, joined = found.flatten()
    units = pc.binary_join_element_wise(apart, joined, "").fill_null("").dictionary_encode()
    names, codes = units.dictionary.to_pylist(), units.indices.to_numpy()
    numeric = pc.match_substring_regex(cells, r"^\W*\d").fill_null(False).to_numpy()
    counts = pd.DataFrame({"owner": owners[numeric], "unit": codes[numeric]}).value_counts()
    usual, chosen = np.full(owners.max() + 1, -1), {}
    for owner, own in counts.groupby(level="owner"):
        first, *others = (names[code] for _, code in own.index)
        if clash := [other for other in others if first and _differ_by_prefix(first, other)]:
            raise InputError(
                f"it has numbers in {first} and in {clash[0]}: export them in one unit"
            )
        if first and 2 * own.iloc[0] > own.sum():
            usual[owner], chosen[int(owner)] = own.index[0][1], first
    return pc.if_else(pa.array(codes == usual[owners]), numbers, cells), chosen


def merge(units: dict[str, str], more: Mapping[str, str], where: str) -> None:
    """Add to `units`. Numbers in two units cannot be one sensor's."""
    known = {column_key(name): unit for name, unit in units.items()}
    for name, unit in more.items():
        if (key := column_key(name)) not in known:
            units[name] = known[key] = unit
        elif _spelling(known[key]) != _spelling(unit):
            raise InputError(
                f"{where}: {name!r} is in {unit}, and was in {known[key]}: export it in one unit"
            )


def _spelling(unit: str) -> str:
    """Without what only spelling changes. The first letter may be a prefix, such as m or M."""
    plain = re.sub(r"(?i)deg|[\s°º^()\[\]]", "", column_key(unit))
    return plain + ("M" if re.fullmatch(r"M(W|Wh|V|Pa|Hz|J|N)", unit) else "")


def _differ_by_prefix(one: str, other: str) -> bool:
    bases = ({unit, *(unit.removeprefix(p) for p in _PREFIXES)} - {""} for unit in (one, other))
    return bool(set.intersection(*bases))
