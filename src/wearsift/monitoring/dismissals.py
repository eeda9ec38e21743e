"""Dismissed alarms, learned as normal: an asset may deviate that way again, and about as far."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.levels import FAR
from wearsift.preprocessing.regression import KEPT
from wearsift.preprocessing.scaling import SAMPLE, column_medians, thinned
from wearsift.storage import Stored

MOST = 24  # directions for each asset; the latest entries keep theirs
_FOR_AN_ENTRY = 6
_ROOM = 1.1  # times the dismissed size
_PLAY = 0.35  # the share by which each sensor may differ from that, as it does with the load
_RATE = 2 / 9  # of the trailing mean that shows a slight, lasting deviation
_SLIGHTEST = FAR * (_RATE / (2 - _RATE)) ** 0.5  # that stands out in that mean


@dataclass
class Dismissals(Stored):
    """Of one asset. Residuals are whitened, so that a healthy row has length `reach` at most."""

    centre: np.ndarray
    whitening: np.ndarray
    reach: float
    directions: np.ndarray  # whitened, each of length 1
    sizes: np.ndarray  # how far along each is normal

    @classmethod
    def fit(cls, residuals: np.ndarray, spans: list[slice], usual: np.ndarray) -> "Dismissals":
        """`spans` are the dismissed rows, and `usual` the residuals of others."""
        usual = thinned(usual, SAMPLE)
        centre = column_medians(usual)
        offsets = kept = np.nan_to_num(usual - centre)
        for _ in range(3):  # faults among them would make their own direction look usual
            whitening = _whitening(kept)
            lengths = np.linalg.norm(offsets @ whitening.T, axis=1)
            kept = offsets[lengths <= np.quantile(lengths, KEPT)]
        whitening *= np.sqrt(len(centre)) / max(np.median(lengths), 1e-9)
        found = cls(centre, whitening, np.sqrt(len(centre)) + FAR, whitening[:0], np.empty(0))
        for span in reversed(spans):
            found._learn(residuals[span])
        return found

    def _learn(self, residuals: np.ndarray) -> None:
        """First the rows' common shift, and then whichever rows still stand out."""
        for _ in range(min(_FOR_AN_ENTRY, MOST - len(self.sizes))):
            left = residuals - self.centre - self.explained(residuals, np.zeros(MOST))
            left = np.nan_to_num(left) @ self.whitening.T
            lengths, direction = np.linalg.norm(left, axis=1), left.mean(axis=0)
            shift = np.linalg.norm(direction)
            if shift < max(_SLIGHTEST / 2, self.reach / np.sqrt(len(left))):
                if lengths.max() < self.reach:
                    return
                farthest = left[lengths.argmax()]
                alike = left @ farthest > lengths.max() ** 2 / 2
                direction = left[alike].mean(axis=0)
            direction = direction / np.linalg.norm(direction)
            along = left @ direction
            size = max(along.max() - FAR / 2, np.quantile(along, 0.75))
            self.directions = np.vstack([self.directions, direction])
            self.sizes = np.append(self.sizes, _ROOM * max(size, _SLIGHTEST))

    def explained(self, residuals: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The part of each row that was dismissed. `levels` is the state, and is updated."""
        offsets = np.nan_to_num(residuals - self.centre)
        found = _explained(
            offsets @ self.whitening.T, self.directions, self.sizes, self.reach, levels
        )
        found = found @ np.linalg.inv(self.whitening).T
        return found + np.clip(offsets - found, -_PLAY * np.abs(found), _PLAY * np.abs(found))

    def check_loaded(self) -> None:
        if self.directions.shape != (len(self.sizes), len(self.centre)) or len(self.sizes) > MOST:
            raise ValueError("the dismissed alarms' shapes disagree")


def _whitening(rows: np.ndarray) -> np.ndarray:
    spread = rows.std(axis=0)
    spread[spread == 0] = 1e-3
    correlation = (rows / spread).T @ (rows / spread) / len(rows)
    return np.linalg.inv(np.linalg.cholesky(correlation + 0.01 * np.eye(len(spread)))) / spread


@compiled
def _explained(
    rows: np.ndarray, directions: np.ndarray, sizes: np.ndarray, reach: float, levels: np.ndarray
) -> np.ndarray:
    """A row that lies mostly another way is left whole, so that its sensors are blamed rightly."""
    explained = np.zeros_like(rows)
    for i in range(len(rows)):
        left = rows[i].copy()
        for k, direction in enumerate(directions):
            along = (left * direction).sum()
            levels[k] += _RATE * (min(along, sizes[k]) - levels[k])
            amount = along if abs(along - levels[k]) > FAR else levels[k]
            mostly = (left * left).sum() - 2 * along * along < reach * reach
            if mostly and amount > min(_SLIGHTEST, sizes[k] / 4):
                left -= min(amount, sizes[k]) * direction
        explained[i] = rows[i] - left
    return explained
