"""Refuse a misspelt parameter, a value out of range or a wrong import path."""

from typing import Any

from wearsift.detectors.parameters import check_parameters
from wearsift.errors import InputError
from wearsift.pipeline.fitting import build
from wearsift.pipeline.outside import imported


def run(job: dict[str, Any]) -> None:
    try:
        for base, params in job["methods"]:
            check_parameters(build(base, params, conditions=[], seed=0))
        for path in job["metrics"]:
            if not callable(imported(path)):
                raise InputError(f"the metric {path!r} must be a function of labels and scores")
    except InputError as error:
        raise InputError(f"config: {error}") from None
