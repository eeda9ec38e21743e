"""What else a user should be told after a run, in sentences."""

from collections.abc import Mapping
from math import inf

import numpy as np

from wearsift.detectors.base import Detector
from wearsift.errors import listed
from wearsift.monitoring import seen
from wearsift.monitoring.intake.liveness import BLANK, FROZEN
from wearsift.monitoring.maintenance import Log
from wearsift.monitoring.rows import Rows
from wearsift.monitoring.scoring import Run
from wearsift.tables.options import option

_NAMED = 5
_ODDITIES = (
    "{} error code(s) in {} count as missing",
    "in {} row(s), {} lies far outside the history's range, where expected values are a guess "
    "and faults can be missed: fit again with such rows",
)
_ACCEPTED = (
    "at a new level for so long that it no longer alarms. Unless it was recalibrated or set anew, "
    "that is a fault"
)


def on_rows(rows: Rows, kinds: np.ndarray, has_state: bool, fitted: list[str]) -> list[str]:
    notes = []
    if count := (kinds == seen.SEEN).sum():
        notes.append(f"{count:,} row(s) were seen before, and are not scored again")
    if count := (kinds == seen.LATE).sum():
        notes.append(f"{count:,} row(s) came late: they are scored, but change no status")
    if has_state and rows.clock == "none":
        notes.append("with no time column, rows seen before cannot be told from new ones")
    if unknown := sorted({*rows.names, *rows.table.reporting} - set(fitted)):
        notes.append(
            f"{len(unknown):,} asset(s) were not in the history: {listed(unknown, _NAMED)}"
        )
    return notes


def on_sensors(run: Run, columns: list[str], detector: Detector) -> list[str]:
    notes = [
        sentence.format(f"{count:,}", name)
        for sentence, counts in zip(_ODDITIES, run.oddities.tolist(), strict=True)
        for name, count in zip(columns, counts, strict=True)
        if count
    ]
    troubled: dict[tuple[str, str], list[str]] = {}
    for asset, conditions in run.silence.items():
        for condition, words in ((BLANK, "no longer reporting"), (FROZEN, "frozen at one value")):
            names = [columns[j] for j in np.flatnonzero(conditions == condition)]
            if names := [name for name in names if name not in run.rows.table.absent]:
                troubled.setdefault((words, listed(names, _NAMED)), []).append(asset)
        if run.state.assets[asset].accepted:
            steps = detector.accepted_steps(run.state.detector[asset])
            troubled.setdefault(
                (_ACCEPTED, listed(np.array(detector.sensors_)[steps != 0].tolist(), _NAMED)), []
            ).append(asset)
    return notes + [
        f"{sensors}{f' of {listed(assets, _NAMED)}' if any(assets) else ''}: {words}"
        for (words, sensors), assets in troubled.items()
    ]


def on_the_log(run: Run, has_state: bool) -> list[str]:
    told = []
    for name, asset in run.state.assets.items():
        who, renewal = name or "the machine", run.state.renewals.get(name)
        if asset.quiet[1] and run.state.assets[name] is not run.before.assets.get(name):
            told.append(
                f"the dismissed alarm of {who} goes on: the next fit with the log learns it"
            )
        if asset.learned:
            told.append(
                f"the alarm of {who} stays open, since this model learned its rows as normal: fit "
                f"again with {option('state')}, or log a repair or a dismissal"
            )
        if renewal and (rows := int(renewal.rows[0])) < renewal.wanted:
            told.append(
                f"{who} is learning a new baseline after its repair, from {rows:,} of "
                f"{renewal.wanted:,} rows so far"
                + ("" if has_state else ": with no state, each run starts that anew")
            )
    return told


def on_old_repairs(run: Run, log: Log, fitted_until: Mapping[str, float]) -> list[str]:
    """Those of assets in alarm that neither the model nor the state has allowed for."""
    names = [
        name or "the machine"
        for name, asset in run.state.assets.items()
        if asset.event
        and name not in run.state.renewals
        and any(
            fitted_until.get(name, inf) < entry.until <= asset.event.start
            for entry in log.of(name, "repair")
        )
    ]
    reason = "too long ago for a new baseline: if it explains the alarm, fit again with the log"
    return [f"the repair of {listed(names, _NAMED)} was {reason}"] if names else []


def on_odd_assets(odd: dict[str, list[str]]) -> list[str]:
    return [
        f"{asset} differed from its sisters in {listed(sensors, _NAMED)} all through the history. "
        "That is taken as its normal: check that it is no fault"
        for asset, sensors in odd.items()
    ]
