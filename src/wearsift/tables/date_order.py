"""Dates such as 03/04/2026, whose order of day and month only all of them together can show."""

import pandas as pd

from wearsift.errors import InputError
from wearsift.tables.options import option

_SHORT_DATE = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})(?:[ ,T]+|$)"
_ORDERS = {"dmy": r"\3-\2-\1 ", "mdy": r"\3-\1-\2 ", "ymd": r"\1-\2-\3 "}


class AmbiguousDates(InputError):
    """More rows might show the order."""


def year_first(
    cells: pd.Series, given: str | None, remembered: str | None, lenient: bool
) -> tuple[pd.Series, str | None]:
    """The cells rewritten, and the order if they show one. `given` is the user's word."""
    short = cells[cells.str.contains(_SHORT_DATE.replace("(\\d", "(?:\\d"))]
    lone = len(short) == 1 and len(cells) > 10 and not (given or remembered)
    if short.empty or (lone and lenient):  # one odd date must not stop the others
        return cells, None
    days = short.str.replace(_SHORT_DATE + ".*", r"\1/\2/\3", regex=True).value_counts(sort=False)
    readings = pd.DataFrame({order: _read(days.index.to_series(), order) for order in _ORDERS})
    order = given or remembered or _likeliest(readings, days, short.iloc[0])
    for rival in _ORDERS:
        if (example := _contradiction(readings[order], readings[rival], days)) is None:
            continue
        if given:
            raise InputError(f"{example!r} does not fit {option('date_order', given)}")
        if (readings[order].notna() & readings[rival].isna()).any():
            raise InputError(
                f"no one order of day and month fits both {example!r} and "
                f"{(readings[order].notna() & readings[rival].isna()).idxmax()!r}"
            )
        order = _likeliest(readings, days, short.iloc[0])
        break
    # Dates such as 04/04/2026 are read rightly in any order, and so show none.
    whole = [dates for _, dates in readings.dropna(axis=1).items()]
    shown = len(whole) < 2 or not all(map(readings[order].equals, whole))
    return _rewritten(short, order).combine_first(cells), order if shown else None


def _rewritten(cells: pd.Series, order: str) -> pd.Series:
    dates = cells.str.replace(_SHORT_DATE, _ORDERS[order], regex=True).str.strip()
    dates = dates.str.replace(r"^([7-9]\d)-", r"19\1-", regex=True)
    return dates.str.replace(r"^(\d\d)-", r"20\1-", regex=True)


def _read(days: pd.Series, order: str) -> pd.Series:
    return pd.to_datetime(_rewritten(days, order), format="%Y-%m-%d", errors="coerce")


def _contradiction(ours: pd.Series, rival: pd.Series, counts: pd.Series) -> str | None:
    """A date that only the rival order reads, unless it may be a slip of the pen."""
    only = ours.isna() & rival.notna()
    if not only.any():
        return None
    many = counts[only].sum() > max(1, counts.sum() / 10)
    in_a_row = rival.notna().all() and _span(rival).days <= 2 * len(rival)
    return only.idxmax() if many or in_a_row else None


def _span(dates: pd.Series) -> pd.Timedelta:
    return dates.max() - dates.min()


def _likeliest(readings: pd.DataFrame, counts: pd.Series, example: str) -> str:
    read = {order: counts[dates.notna()].sum() for order, dates in readings.items()}
    year_last = [order for order in ("dmy", "mdy") if read[order] >= 0.9 * max(read.values())]
    if read["ymd"] and year_last:
        # Day and year swapped would spread a few weeks over decades.
        best = max(read[order] for order in year_last)
        usual = min(_span(readings[order]) for order in year_last if read[order] == best)
        if _span(readings["ymd"]).days > 10 * usual.days:
            del read["ymd"]
        elif usual.days > 100 * _span(readings["ymd"]).days and "." not in example[:3]:
            read = {"ymd": read["ymd"]} if read["ymd"] >= best else read
    first, *others = orders = [order for order in read if read[order] == max(read.values())]
    if first == "dmy" and "." in example[:3]:  # nobody puts the month first with dots
        return first
    if all(readings[first].equals(readings[other]) for other in others):
        return first
    raise AmbiguousDates(
        f"the dates are ambiguous: in {example!r} and all the others, the day and the month could "
        f"be either number; give {option('date_order', ' or '.join(orders))}"
    )
