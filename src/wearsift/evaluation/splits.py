"""Which rows train, validate and test. Both papers' protocols end here, as a `Partition`."""

from dataclasses import dataclass, field

import numpy as np

SHOWN_SHARE = 0.05  # of the faults, for an informed method


def _no_rows() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass
class Partition:
    """Row numbers for one model. Within an asset they are in time order."""

    train: np.ndarray
    test: np.ndarray
    validation: np.ndarray = field(default_factory=_no_rows)
    shown: np.ndarray = field(default_factory=_no_rows)  # known faults, for informed methods
    asset: str | None = None  # set where each asset has its own model


def stratified_folds(labels: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Every fold gets its share of both classes, to within one row."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    fold = np.empty(len(labels), np.int64)
    fold[order] = np.arange(len(labels)) % folds
    return fold


def asset_folds(assets: int, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each asset's fold. With fewer assets than folds, the last folds stay empty."""
    return rng.permutation(assets) % folds


def events(labels: np.ndarray) -> np.ndarray:
    """Number the runs of anomalous rows from 1; normal rows get 0."""
    return np.cumsum(np.diff(labels, prepend=0) == 1) * labels


def held_out_blocks(labels: np.ndarray, rng: np.random.Generator, blocks: int = 30) -> np.ndarray:
    """Mark a third of a series' blocks, stratified by whether they hold a fault.

    No cut falls inside an event, so no held-out anomaly has its own event in training.
    """
    block = np.arange(len(labels)) * blocks // len(labels)
    continues = (labels == 1) & (np.roll(labels, 1) == 1)
    block = np.maximum.accumulate(np.where(continues, 0, block))
    block = np.unique(block, return_inverse=True)[1]
    faulty = np.bincount(block, labels) > 0
    return stratified_folds(~faulty, 3, rng)[block] == 0


def undersampled(labels: np.ndarray, keep: float, rng: np.random.Generator) -> np.ndarray:
    """Mark every anomaly and a share of the normal rows. Equal seeds nest the shares."""
    normal = rng.permutation(np.flatnonzero(labels == 0))
    kept = labels == 1
    kept[normal[: max(1, round(keep * len(normal)))]] = True
    return kept


def undersampled_to_size(
    labels: np.ndarray, keep: float, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Mark `size` rows with the share of anomalies that `keep` gives."""
    kept = undersampled(labels, keep, rng)
    anomalies = round(size * labels[kept].mean())
    chosen = np.zeros(len(labels), bool)
    for label, count in ((1, anomalies), (0, size - anomalies)):
        chosen[rng.permutation(np.flatnonzero(kept & (labels == label)))[:count]] = True
    return chosen


def shown_count(faults: int) -> int:
    return max(1, round(SHOWN_SHARE * faults)) if faults else 0


def holdout(
    labels: np.ndarray,
    shares: tuple[float, float],
    contamination: float,
    rng: np.random.Generator,
    informed: bool = False,
) -> Partition:
    """Split at random, then leave `contamination` of anomalies in training and validation.

    The test rows keep their natural mix, and equal seeds give equal test rows.
    """
    cuts = np.round(np.cumsum(shares) * len(labels)).astype(int)
    train, validation, test = np.split(rng.permutation(len(labels)), cuts)

    def contaminated(rows: np.ndarray) -> np.ndarray:
        normal, anomalous = rows[labels[rows] == 0], rows[labels[rows] == 1]
        count = int(len(normal) * contamination / (1 - contamination) + 1e-9)
        return np.sort(np.concatenate([normal, anomalous[:count]]))

    split = Partition(contaminated(train), np.sort(test), contaminated(validation))
    if informed:
        faults = rng.permutation(split.train[labels[split.train] == 1])
        split.shown = faults[: shown_count(len(faults))]
    return split
