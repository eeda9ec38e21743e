"""What a history showed of how to put its readings on one time grid, and what a run hands on."""

from dataclasses import dataclass, field

import numpy as np

from wearsift.storage import Stored

MEAN, LAST, WORD, HIGHEST = range(4)  # how a step's readings become one value


@dataclass
class Grid(Stored):
    """Arrays have a place for each sensor."""

    step: float  # in microseconds, where times are dates
    sensors: list[str]
    kinds: np.ndarray
    holds: np.ndarray  # for how many of its machine's rows a value stands; 0 if it is not held
    most: np.ndarray  # readings in one step; with that many of each sensor, a step is complete
    good: list[str]  # quality flags

    def check_loaded(self) -> None:
        shapes = {array.shape for array in (self.kinds, self.holds, self.most)}
        if shapes != {(len(self.sensors),)} or not 0 < self.step < np.inf:
            raise ValueError("its time grid is damaged")


@dataclass
class Carry(Stored):
    """Each asset's last step, its sensors' last values, and the readings of an unfinished step."""

    assets: list[str]
    steps: np.ndarray
    values: np.ndarray  # assets x sensors
    ages: np.ndarray  # of those values, in rows
    words: list[str]  # a word's value is its place here
    waiting: np.ndarray = field(
        default_factory=lambda: np.empty((0, 4))
    )  # time, asset, sensor, value

    def check_loaded(self) -> None:
        count, owners = len(self.assets), self.waiting[:, 1:3]
        sound = self.steps.shape == (count,) and self.ages.shape == self.values.shape
        if not (
            sound
            and len(self.values) == count
            and ((owners >= 0) & (owners < self.values.shape)).all()
        ):
            raise ValueError("its held values are damaged")
