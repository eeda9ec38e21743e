"""What the deep methods share: tables or images in, and the best epoch's weights out."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import Count, Device, Natural, Positive, Trial
from wearsift.errors import Declined, InputError
from wearsift.networks.training import Layout, Learner, Schedule, Subset

_HELD_OUT = 0.1  # of the rows, when `fit` is given no validation rows
_FEWEST_TO_SPLIT = 20
_MOST_CHANNELS = 4


class EarlyStopped(Detector):
    """A method gives its `_layout` and its `_learner`, and scores with `outcome_.weights`."""

    takes_images: ClassVar[bool] = True
    takes_windows: ClassVar[bool] = True

    # None stands for a default that follows the input: see `_layout` and `_schedule`.
    hidden: Count | None = None
    latent: Count | None = None
    epochs: Count | None = None
    batch_size: Annotated[int, Field(ge=2)] | None = None
    min_updates: Natural | None = None  # on few rows, an epoch makes several passes to reach this
    patience: Count = 10
    learning_rate: Positive = 2e-4
    device: Device = "cpu"
    backend: Literal["auto", "torch"] = "auto"  # auto: compiled code for tables on the processor
    bfloat16: bool = False  # mixed precision, where torch does the training

    def _layout(self, shape: tuple[int, ...]) -> Layout:
        raise NotImplementedError

    def _learner(self, train: Subset, rng: np.random.Generator) -> Learner:
        raise NotImplementedError

    def _inspect(self, held_out: Subset, rng: np.random.Generator) -> None:
        """Measure the finished network on rows that it took no step on; there may be none."""

    def _fit(self, training: Training) -> None:
        self.layout_ = self._layout(_network_shape(training.X.shape[1:]))
        train, validation = _split(training)
        judge = validation if len(validation.positions) else train
        learner = self._learner(train, training.rng)
        self.outcome_ = self._schedule().run(learner, train, judge, training.rng)
        self._inspect(validation, training.rng)

    def _is_compiled(self) -> bool:
        return self.backend == "auto" and self.device == "cpu" and not self.layout_.images

    def _schedule(self) -> Schedule:
        epochs, batch_size, min_updates = (50, 100, 0) if self.layout_.images else (200, 50, 10_000)
        return Schedule(
            epochs=self.epochs or epochs,
            min_updates=min_updates if self.min_updates is None else self.min_updates,
            batch_size=self.batch_size or batch_size,
            patience=self.patience,
        )

    def _validated(self, X: Any, reset: bool = False) -> np.ndarray:
        rows, name = np.asarray(super()._validated(X, reset)), type(self).__name__
        if reset:
            self.input_shape_ = rows.shape[1:]
        if rows.shape[1:] != self.input_shape_:
            raise InputError(
                f"{name} takes inputs of shape {self.input_shape_}, not {rows.shape[1:]}"
            )
        if rows.ndim == 4 and (rows.dtype != np.uint8 or not rows.size):
            raise InputError(f"{name} takes images as bytes, not {rows.shape} of {rows.dtype}")
        return rows

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            "scaler": trial.suggest_categorical("scaler", ["symmetric", "standard", "arcsinh"]),
            "latent": trial.suggest_int("latent", 1, min(32, max(2, width // 2)), log=True),
            "learning_rate": trial.suggest_float("learning_rate", 1e-5, 3e-3, log=True),
        }

    def summary(self) -> dict[str, Any]:
        return {
            "networks": 1,
            "updates": self.outcome_.updates,
            "epochs": len(self.outcome_.losses),
            "best_epoch": self.outcome_.best_epoch,
        }


def dense_sizes(width: int) -> tuple[int, int]:
    """Hidden and latent units for a table: the paper's 30 and 5 at its 115 columns."""
    return min(max(width // 4, 30), 128), min(max(width // 24, 5), 32, max(width // 2, 1))


def _network_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Images of other sizes are resampled to the nearer of 32 x 32 and 64 x 64."""
    if len(shape) == 1:
        return shape
    if shape[0] > _MOST_CHANNELS:
        raise Declined(
            f"images must be n x channels x height x width, with at most {_MOST_CHANNELS} "
            f"channels; each of these is {shape}"
        )
    side = 32 if max(shape[1:]) <= 48 else 64
    return shape[0], side, side


def _split(training: Training) -> tuple[Subset, Subset]:
    """Training and validation rows. Too few rows to spare any leave validation empty."""
    X, given = training.X, training.validation
    if given is not None:
        return Subset(X, np.arange(len(X))), Subset(given, np.arange(len(given)))
    order = training.rng.permutation(len(X))
    count = round(_HELD_OUT * len(X)) if len(X) >= _FEWEST_TO_SPLIT else 0
    return Subset(X, order[count:]), Subset(X, order[:count])
