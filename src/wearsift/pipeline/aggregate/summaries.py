"""From one dataset's values of one metric to means with intervals."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearsift.evaluation.catalogue import BUILT_IN, TREND_METRICS
from wearsift.evaluation.chance import random_auprc
from wearsift.evaluation.intervals import MIN_UNITS, RESAMPLES, Sample, spread
from wearsift.pipeline.aggregate.scoring import Scored

_BOUNDS: dict[str, tuple[float, float]] = (
    dict.fromkeys(BUILT_IN, (0.0, 1.0))
    | dict.fromkeys(TREND_METRICS, (-1, 1))
    | dict.fromkeys(("false_alarms", "detection_delay", "false_alarm_rate"), (0, np.inf))
)
_FOLLOW_PREVALENCE = ("auprc", "recall_at_k")  # in their chance level


@dataclass
class Summary:
    table: pd.DataFrame  # a row for each setting compared
    sample: Sample  # the same settings, on the same units
    chance: Sample  # what random scores would get there


def summarise(scored: Scored, values: pd.DataFrame, by: list[str]) -> Summary:
    """A row for each distinct `by`: the mean over assets, or else over folds or replications."""
    metric = values["metric"].iloc[0]
    by_asset = (values["asset"] != "").any()
    unit = "asset" if by_asset else "replication" if values["level"].notna().any() else "row"
    settings = values.groupby(by, sort=False, dropna=False)
    setting = settings.ngroup().to_numpy()
    place, places = pd.factorize(values["asset" if by_asset else "fold"])
    seed, seeds = pd.factorize(values["seed"])
    shape = settings.ngroups, len(seeds), len(places)

    def arrange(column: pd.Series) -> np.ndarray:
        """Settings x seeds x units. Classes that share a replication are averaged."""
        total, count = np.zeros(shape), np.zeros(shape)
        np.add.at(total, (setting, seed, place), column.to_numpy(float, na_value=np.nan))
        np.add.at(count, (setting, seed, place), 1)
        return total / np.where(count, count, np.nan)

    by_seed = arrange(values["value"])
    measured = by_seed.mean(axis=1)  # a unit that fails under one seed has no score
    present = np.isfinite(measured)
    chance, rows, anomalies = (
        np.where(present, arrange(values[name]).mean(axis=1), np.nan)
        for name in ("chance", "rows", "anomalies")
    )
    sample = Sample(measured, by_seed=by_seed if len(seeds) > 1 else None)
    random = Sample(random_auprc(anomalies, rows) if metric == "auprc" else chance)
    if unit == "row":
        draws = np.full((2, *shape, RESAMPLES), np.nan)
        rarer = np.minimum(np.nansum(anomalies, 1), np.nansum(rows - anomalies, 1))
        for run, i, j, k in zip(values["run"], setting, seed, place, strict=True):
            if rarer[i] >= MIN_UNITS and metric in (drawn := scored.draws.get(run, {})):
                draws[0, i, j, k] = drawn[metric]
                draws[1, i, j, k] = (
                    drawn["prevalence"] if metric in _FOLLOW_PREVALENCE else chance[i, k]
                )
        own, prevalence = draws.mean(axis=2)
        sample = replace(sample, draws=own, rarer=int(rarer.max()))
        random = Sample(random.values, prevalence)

    estimate, bounds = sample.estimate(), _BOUNDS.get(metric, (-np.inf, np.inf))
    is_share = unit == "row" and bounds == (0, 1)
    low, high = estimate.share_interval() if is_share else estimate.interval()
    table = values.loc[~values.duplicated(by), ["dataset", *by]].assign(
        metric=metric,
        value=estimate.value,
        low=np.clip(low, *bounds),
        high=np.clip(high, *bounds),
        sd=spread(measured),
        chance=Sample(chance).estimate().value,
        unit=unit,
        units=np.nansum(rows, 1).astype(int) if unit == "row" else present.sum(1),
        complete=present.any(1) & (present == present.any(0)).all(1),
    )
    if len(seeds) > 1:
        of_seeds = Sample(np.where(present[:, None], by_seed, np.nan)).estimate().value
        table.insert(table.columns.get_loc("sd") + 1, "sd_seeds", spread(of_seeds))
    return Summary(table.reset_index(drop=True), sample, random)


def geomean(seconds: pd.DataFrame) -> pd.Series:
    """Of each column, leaving out NaN. A time too short for the clock counts as a microsecond."""
    return np.exp(np.log(seconds.astype(float).clip(lower=1e-6)).mean())


def stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
