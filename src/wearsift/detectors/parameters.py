"""Parameter ranges are written as annotations, and checked against them at `fit`."""

from dataclasses import fields
from functools import cache
from typing import Annotated, Any, Protocol, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from wearsift.errors import InputError

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Device = Annotated[str, Field(pattern=r"^(cpu|mps|cuda(:\d+)?)$")]
SCALERS = ["standard", "minmax", "arcsinh"]  # what most methods are tuned over


class Trial(Protocol):
    """The part of Optuna's trial that a search space uses. Optuna itself is slow to import."""

    def suggest_int(
        self, name: str, low: int, high: int, *, step: int = ..., log: bool = ...
    ) -> int: ...
    def suggest_float(self, name: str, low: float, high: float, *, log: bool = ...) -> float: ...
    def suggest_categorical(self, name: str, choices: list[Any]) -> Any: ...


def check_parameters(detector: Any) -> None:
    for name, adapter in _adapters(type(detector)).items():  # type: ignore[arg-type]
        value = getattr(detector, name)
        try:
            adapter.validate_python(value.item() if isinstance(value, np.generic) else value)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Input ")
            raise InputError(f"{type(detector).__name__}: {name}={value!r} {problem}") from None


@cache
def _adapters(method: type) -> dict[str, TypeAdapter]:
    config = ConfigDict(strict=True, arbitrary_types_allowed=True)
    hints = get_type_hints(method, include_extras=True)
    return {field.name: TypeAdapter(hints[field.name], config=config) for field in fields(method)}
