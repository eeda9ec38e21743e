"""Health curves of runs to failure, and how well they agree from run to run."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wearsift.errors import Undefined
from wearsift.evaluation.metrics import trailing_mean
from wearsift.evaluation.prognostics import prognosability, trendability
from wearsift.pipeline.records import RunRecord

CURVE_POINTS = 200
Curves = Sequence[np.ndarray]


class HealthCurves:
    def __init__(self, window: int, seed: int) -> None:
        self.window, self.seed = window, seed
        self.runs: dict[tuple[Any, ...], list[tuple[int, str, np.ndarray]]] = defaultdict(list)

    def add(self, record: RunRecord, asset: str, scores: np.ndarray) -> None:
        if len(scores) > 1 and np.isfinite(scores).all():
            key = record.dataset, record.method, record.training_seed
            self.runs[key].append((record.fold, asset, scores))

    def health(self, shown_seed: int) -> pd.DataFrame:
        """One seed's smoothed scores, subsampled for plotting."""
        keys, steps, values = [], [], []
        for (dataset, method, seed), runs in sorted(self.runs.items()):
            for _, asset, scores in (
                sorted(runs, key=lambda run: run[1]) if seed == shown_seed else ()
            ):
                shown = np.linspace(0, len(scores) - 1, min(len(scores), CURVE_POINTS)).astype(int)
                keys.append((dataset, method, asset))
                steps.append(shown)
                values.append(trailing_mean(scores, self.window)[shown])
        if not keys:
            return pd.DataFrame()
        table = pd.DataFrame(keys, columns=["dataset", "method", "asset"])
        table = table.loc[table.index.repeat([len(shown) for shown in steps])]
        return table.assign(step=np.concatenate(steps), score=np.concatenate(values))

    def agreement(self) -> pd.DataFrame:
        """Trendability over all runs; prognosability within each fold, whose runs share a scale."""
        rows: list[dict[str, Any]] = []
        for (dataset, method, _), runs in sorted(self.runs.items()):
            runs = sorted(runs, key=lambda run: run[1])
            rng = np.random.default_rng(self.seed)
            curves = [trailing_mean(scores, self.window) for _, _, scores in runs]
            shuffled = [
                trailing_mean(rng.permutation(scores), self.window) for _, _, scores in runs
            ]
            folds = [fold for fold, _, _ in runs]
            for metric, sets in ((trendability, [0] * len(runs)), (prognosability, folds)):
                value, reason = _mean_over_sets(metric, curves, sets)
                rows.append(
                    {"dataset": dataset, "method": method, "metric": metric.__name__}
                    | {"value": value, "chance": _mean_over_sets(metric, shuffled, sets)[0]}
                    | {"runs": len(runs), "reason": reason}
                )
        if not rows:
            return pd.DataFrame()
        over_seeds = {"value": "mean", "chance": "mean", "runs": "min", "reason": "max"}
        by = ["dataset", "method", "metric"]
        return pd.DataFrame(rows).groupby(by, sort=False, as_index=False).agg(over_seeds)


def _mean_over_sets(
    metric: Callable[[Curves], float], curves: Curves, sets: list[int]
) -> tuple[float, str]:
    values, reason = [], ""
    for chosen in sorted(set(sets)):
        try:
            values.append(metric([c for c, s in zip(curves, sets, strict=True) if s == chosen]))
        except Undefined as error:
            reason = str(error)
    return (float(np.mean(values)), "") if values else (np.nan, reason)
