"""Refuse a misspelt parameter, a value out of range or a wrong import path."""

from typing import Any

from wearsift.detectors.parameters import check_parameters
from wearsift.errors import InputError
from wearsift.pipeline.fitting import build


def run(job: dict[str, Any]) -> None:
    for base, params in job["methods"]:
        try:
            check_parameters(build(base, params, conditions=[], seed=0))
        except InputError as error:
            raise InputError(f"config: {error}") from None
