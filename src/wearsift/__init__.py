"""Anomaly detection for machine health when the normal history holds unlabelled faults."""

from pkgutil import resolve_name
from typing import Any

from wearsift.names import EXPORTS, detector

__version__ = "0.1.0"
__all__ = ["detector", *EXPORTS]


def __getattr__(name: str) -> Any:
    # Lazy, so that the command line and the Snakefile start without the numeric libraries.
    if name in EXPORTS:
        return resolve_name(EXPORTS[name])
    raise AttributeError(f"module 'wearsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
