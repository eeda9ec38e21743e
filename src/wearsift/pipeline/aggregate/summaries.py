"""From one dataset's values of one metric to means with intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearsift.evaluation.chance import random_auprc
from wearsift.evaluation.intervals import MIN_UNITS, RESAMPLES, Sample, spread
from wearsift.pipeline.aggregate.scoring import LOWER_IS_BETTER, TREND_METRICS, Scored

_BOUNDS = dict.fromkeys(TREND_METRICS, (-1, 1)) | dict.fromkeys(LOWER_IS_BETTER, (0, np.inf))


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
    shape = settings.ngroups, len(places)

    def arrange(column: pd.Series) -> np.ndarray:
        """Settings x units. Classes that share a replication are averaged."""
        total, count = np.zeros(shape), np.zeros(shape)
        np.add.at(total, (setting, place), column.to_numpy(float, na_value=np.nan))
        np.add.at(count, (setting, place), 1)
        return total / np.where(count, count, np.nan)

    measured = arrange(values["value"])
    present = np.isfinite(measured)
    chance, rows, anomalies = (
        np.where(present, arrange(values[name]), np.nan) for name in ("chance", "rows", "anomalies")
    )
    sample = Sample(measured)
    random = Sample(random_auprc(anomalies, rows) if metric == "auprc" else chance)
    if unit == "row":
        draws = np.full((2, *shape, RESAMPLES), np.nan)
        rarer = np.minimum(np.nansum(anomalies, 1), np.nansum(rows - anomalies, 1))
        for run, i, j in zip(values["run"], setting, place, strict=True):
            if rarer[i] >= MIN_UNITS and run in scored.draws:
                draws[:, i, j] = scored.draws[run][metric], scored.draws[run]["prevalence"]
        sample = Sample(measured, draws[0], int(rarer.max()))
        random = Sample(random.values, draws[1])

    estimate = sample.estimate()
    low, high = estimate.share_interval() if unit == "row" else estimate.interval()
    bounds = _BOUNDS.get(metric, (0, 1))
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
    return Summary(table.reset_index(drop=True), sample, random)


def geomean(seconds: pd.DataFrame) -> pd.Series:
    """Of each column, leaving out NaN. A time too short for the clock counts as a microsecond."""
    return np.exp(np.log(seconds.astype(float).clip(lower=1e-6)).mean())


def stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
