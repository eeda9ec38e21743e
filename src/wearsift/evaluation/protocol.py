"""The PHM benchmark's protocol: the splits of tuning and of Experiments 1 and 2."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wearsift.evaluation import splits
from wearsift.evaluation.splits import Partition

SMALLEST_KEEP = 0.02  # the constant-size control trains on as many rows as this share leaves


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """A random stream of its own for each purpose, so that no choice shifts another."""
    return np.random.default_rng([seed, zlib.crc32(" ".join(map(str, purpose)).encode())])


@dataclass
class Protocol:
    labels: np.ndarray | None  # None for runs to failure
    series: dict[str, np.ndarray]  # each asset's rows in time order; empty without assets
    per_asset: bool
    folds: int
    seed: int

    @cached_property
    def rows(self) -> np.ndarray:
        if self.series:
            return np.concatenate(list(self.series.values()))
        assert self.labels is not None
        return np.arange(len(self.labels))

    @cached_property
    def fold(self) -> np.ndarray:
        """Each row's fold."""
        rng = generator(self.seed, "folds")
        if not self.series:
            return splits.stratified_folds(self.faults, self.folds, rng)
        fold = np.empty(len(self.rows), np.int64)
        of_asset = splits.asset_folds(len(self.series), self.folds, rng)
        fold[self.rows] = np.repeat(of_asset, [len(rows) for rows in self.series.values()])
        return fold

    @cached_property
    def faults(self) -> np.ndarray:
        """The labels or, for runs to failure, the last tenth of each run."""
        if self.labels is not None:
            return self.labels
        faults = np.zeros(len(self.rows), np.int8)
        for rows in self.series.values():
            faults[rows[len(rows) * 9 // 10 :]] = 1
        return faults

    def tuning(self, fold: int, informed: bool) -> list[Partition]:
        """Experiment 1 in small, on the rows outside the fold."""
        if self.per_asset:
            others = [asset for asset, rows in self.series.items() if self.fold[rows[0]] != fold]
            return [self._whole_asset(asset, informed) for asset in others]
        outside = self._outside(fold)
        if not len(outside):
            return []
        return [self._show_some(Partition(outside, outside), outside, fold, informed)]

    def transductive(self, fold: int, informed: bool) -> list[Partition]:
        """Experiment 1: fit on all rows, and read the fold's."""
        if self._own_models():
            return [self._whole_asset(asset, informed) for asset in self._assets_in(fold)]
        if not len(self._inside(fold)):
            return []
        split = Partition(self.rows, self._inside(fold))
        return [self._show_some(split, self._outside(fold), fold, informed)]

    def sweep(self, fold: int, keep: float, control: str | None, informed: bool) -> list[Partition]:
        """Experiment 2: train with fewer normal rows, and test on rows that never change."""
        if self._own_models():
            wholes = [self._within_asset(asset, control) for asset in self._assets_in(fold)]
        else:
            wholes = [Partition(self._outside(fold), self._inside(fold))]
        result = []
        for whole in (whole for whole in wholes if len(whole.test)):
            labels, rng = self.faults[whole.train], generator(self.seed, "thin", fold, whole.asset)
            if control == "constant":
                size = round(labels.sum() + SMALLEST_KEEP * (labels == 0).sum())
                kept = splits.undersampled_to_size(labels, keep, size, rng)
            else:
                kept = splits.undersampled(labels, keep, rng)
            split = replace(whole, train=whole.train[kept])
            if whole.asset is None:
                split = self._show_some(split, split.train, fold, informed)
            else:
                split = self._show_earliest(split, informed)
            if control == "clean":
                known = np.isin(split.train, split.shown)
                split.train = split.train[(self.faults[split.train] == 0) | known]
            result.append(split)
        return result

    def _own_models(self) -> bool:
        return self.per_asset or len(self.series) == 1

    def _inside(self, fold: int) -> np.ndarray:
        return self.rows[self.fold[self.rows] == fold]

    def _outside(self, fold: int) -> np.ndarray:
        return self.rows[self.fold[self.rows] != fold]

    def _assets_in(self, fold: int) -> list[str]:
        return [asset for asset, rows in self.series.items() if self.fold[rows[0]] == fold]

    def _whole_asset(self, asset: str, informed: bool) -> Partition:
        rows = self.series[asset]
        return self._show_earliest(Partition(rows, rows, asset=asset), informed)

    def _within_asset(self, asset: str, control: str | None) -> Partition:
        rows, rng = self.series[asset], generator(self.seed, "within", asset)
        if control == "blocks":
            held_out = splits.held_out_blocks(self.faults[rows], rng)
        else:
            held_out = splits.stratified_folds(self.faults[rows], 3, rng) == 0
        return Partition(rows[~held_out], rows[held_out], asset=asset)

    def _show_some(
        self, split: Partition, allowed: np.ndarray, fold: int, informed: bool
    ) -> Partition:
        """Show a random few of the faults among `allowed`; those rows count in no metric."""
        if not informed:
            return split
        faults = generator(self.seed, "show", fold).permutation(allowed[self.faults[allowed] == 1])
        shown = faults[: splits.shown_count(len(faults))]
        return replace(split, shown=shown, test=split.test[~np.isin(split.test, shown)])

    def _show_earliest(self, split: Partition, informed: bool) -> Partition:
        """Show an asset's first faults; the events that they fall in count in no metric."""
        if not informed:
            return split
        assert split.asset is not None
        faults = split.train[self.faults[split.train] == 1]
        shown = faults[: splits.shown_count(len(faults))]
        rows = self.series[split.asset]
        event = splits.events(self.faults[rows])
        spoiled = rows[np.isin(event, event[np.isin(rows, shown)])]
        return replace(split, shown=shown, test=split.test[~np.isin(split.test, spoiled)])
