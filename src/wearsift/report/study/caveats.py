"""What a reader must know beside a score: which rows it is on, and whether the data shaped sift."""

from collections.abc import Iterable
from math import isclose, isnan, nan

from wearsift.report.study.tables import NATURAL, Tables
from wearsift.report.words import listing, percent

_SHAPED_SIFT = {
    *("scania", "cbm", "smd", "femto-1", "femto-2", "femto-3", "cmapss-1", "cmapss-2"),
    *("skab", "tep", "sim-table", "sim-machines", "sim-wear"),
    *("kdd99", "digits", "adbench-annthyroid", "adbench-fault", "adbench-ionosphere"),
    *(
        "adbench-landsat",
        "adbench-mammography",
        "adbench-musk",
        "adbench-optdigits",
        "adbench-pima",
    ),
    *("adbench-satellite", "adbench-satimage-2", "adbench-spambase", "adbench-thyroid"),
    "adbench-vowels",
}


def rows_scored(tables: Tables, datasets: Iterable[str]) -> str:
    """The rows behind the leaderboards. The sweep's are always new."""
    if tables.setting:
        return "later rows"
    tasks = set(tables["datasets"].set_index("dataset")["task"][list(datasets)])
    if "holdout" not in tasks:
        return "fitted rows"
    return "new rows" if len(tasks) == 1 else "fitted rows, but new rows in hold-out datasets"


def setting_name(setting: str) -> str:
    return setting if setting == NATURAL else percent(float(setting))


def is_as_asked(setting: str, reached: float) -> bool:
    """Whether the share reached is too near the setting to be worth a word."""
    return setting != NATURAL and isclose(reached, float(setting), rel_tol=0.05)


def training(tables: Tables, reached: float = nan) -> str:
    """A setting of the forward experiment, with the share that it came to if that is news."""
    asked = setting_name(tables.setting)
    if isnan(reached) or is_as_asked(tables.setting, reached):
        return f"{asked} contamination"
    return f"{asked} contamination ({percent(reached)}{'' if asked == NATURAL else ' reached'})"


def is_one_series(tables: Tables, dataset: str) -> bool:
    """Forward in time, a dataset without assets has one score, and so no interval."""
    return bool(tables.setting) and not tables.where("datasets", dataset=dataset)["assets"].any()


def over_seeds(tables: Tables, before: str = " and ") -> str:
    return f"{before}{tables.seeds} seeds" if tables.seeds > 1 else ""


def shaped(tables: Tables, datasets: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    names = [name for name in datasets if name in _SHAPED_SIFT]
    if not names or not tables["methods"]["base"].isin(["sift", "sift-informed"]).any():
        return ""
    return f" The design of sift was shaped on {listing(names)}, so its scores there flatter it."


def caveats(tables: Tables, *datasets: str, rows: str = "") -> str:
    """Both, to end a caption with."""
    return f" Scored on {rows or rows_scored(tables, datasets)}.{shaped(tables, datasets)}"
