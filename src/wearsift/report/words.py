"""How metrics, numbers and lists are written, in tables, figures and pages alike."""

import re
from collections.abc import Iterable
from hashlib import sha256

import numpy as np
import pandas as pd

METRICS = {
    "auprc": "AUPRC",
    "auroc": "AUROC",
    "best_f1": "Best F1",
    "recall_at_k": "Recall@k",
    "monotonicity": "Monotonicity",
    "monotonicity_smoothed": "Smoothed monotonicity",
    "spearman": "Spearman",
    "vus_pr": "VUS-PR",
    "event_recall": "Event recall",
    "false_alarms": "False alarms per 1,000 rows",
    "detection_delay": "Delay (rows)",
    "event_f1": "Event F1",
    "faults_caught": "Faults caught",
    "false_alarm_rate": "False alarms per 1,000 rows",
    "healthy_in_alarm": "Healthy rows in alarm",
    "trendability": "Trendability",
    "prognosability": "Prognosability",
}
DIGITS = {"false_alarms": 1, "detection_delay": 1, "false_alarm_rate": 2}  # the others get three
# At a method's own threshold, in the forward experiment
ALARM_METRICS = ("event_f1", "faults_caught", "false_alarm_rate", "healthy_in_alarm")
DESCRIPTORS = {"nc": "Normalized Clusteredness (NC)", "proximity": "Proximity to normal rows"}
MISSING = "–"
ALPHA = 0.05  # a p-value below this is called clear


def in_sentence(metric: str) -> str:
    return metric_title(metric).replace("Event ", "event ").replace("Best ", "best ")


def metric_title(metric: str) -> str:
    """An outside metric goes by its import path."""
    return METRICS.get(metric, metric)


def scores_and_alarms(headline: str) -> list[str]:
    """The two metrics that sum up the forward experiment."""
    return [headline, "auprc" if headline == "event_f1" else "event_f1"]


def metric_value(metric: str, value: float) -> str:
    return number(value, DIGITS.get(metric, 3))


def interval(low: float, high: float, digits: int = 3, sign: str = "") -> str:
    """A wide interval needs fewer digits than its estimate."""
    digits = min(digits, 2 if high - low > 0.015 else 3)
    return f"{number(low, digits, sign)} to {number(high, digits, sign)}" if pd.notna(low) else ""


def number(value: float, digits: int = 3, sign: str = "") -> str:
    if pd.isna(value):
        return MISSING
    return f"{value:{sign if round(value, digits) else ''}z,.{digits}f}".replace("-", "−")


def significant(value: float, digits: int = 3) -> str:
    if pd.isna(value):
        return MISSING
    if value and not 1e-4 <= abs(value) < 1e7:
        return f"{value:.{digits}g}".replace("-", "−")
    return f"{float(f'{value:.{digits}g}'):,.10g}".replace("-", "−")


def percent(share: float) -> str:
    return MISSING if pd.isna(share) else f"{significant(100 * share)}%"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {significant(p, 2)}"


def count(many: int, noun: str) -> str:
    return f"{int(many):,} {noun}{'' if int(many) == 1 else 's'}"


def listing(names: Iterable[str], room: float = 100) -> str:
    """Names that do not fit in about `room` characters are counted instead."""
    names = list(names)
    fitting = max(int(np.searchsorted(np.cumsum([len(name) + 2 for name in names]), room)), 1)
    if len(names) > fitting + 1:
        names = [*names[:fitting], f"{len(names) - fitting:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sentence(text: str) -> str:
    """For a phrase that starts with our own word, not with a name."""
    return f"{text[:1].upper()}{text[1:]}."


def shorten(name: str, most: int = 28) -> str:
    """Drop the middle: long names tend to differ at their ends."""
    name = " ".join(name.split())
    if len(name) > most and re.fullmatch(r"[^~]+(~\w+-[^~]+)+", name):  # a cell of a grid
        name = re.sub(r"~\w+-", "~", name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - (most + 1) // 2 :]}"


def file_stem(*parts: object) -> str:
    """A name that is safe in a path and in LaTeX, and differs wherever the parts do."""
    name = "-".join(map(str, parts))
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:100]
    return plain if plain == name else f"{plain}-{sha256(name.encode()).hexdigest()[:6]}"


def natural_order(values: Iterable[str]) -> list[str]:
    """Distinct values: 0.5 before 10 where all are numbers, and else run 2 before run 10."""
    distinct = list(dict.fromkeys(values))
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce")
    if numbers.notna().all():
        return [distinct[i] for i in np.argsort(numbers)]
    return sorted(distinct, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
