"""Estimators of other libraries inside a model file, through skops."""

from pkgutil import resolve_name
from typing import Any

import skops.io
from sklearn.base import BaseEstimator

from wearsift.errors import Declined, InputError


def dump_foreign(estimator: Any) -> bytes:
    try:
        return skops.io.dumps(estimator)
    except Exception as error:  # skops lets the object's own failure through
        name = type(estimator).__name__
        raise Declined(f"{name} cannot be saved without pickle: {error}") from None


def load_foreign(data: bytes, trusted: set[str]) -> Any:
    """Load types that skops trusts, scikit-learn and PyOD estimators, and trusted packages."""
    doubtful = skops.io.get_untrusted_types(data=data)
    for path in doubtful:
        package = path.partition(".")[0]
        if package not in trusted - {"wearsift"} and not _is_known_estimator(path):
            raise InputError(f"it needs {path}; name the package {package!r} as trusted to load it")
    return skops.io.loads(data, trusted=doubtful)


def _is_known_estimator(path: str) -> bool:
    if not path.startswith(("sklearn.", "pyod.models.")) or "__" in path:
        return False
    found = resolve_name(path)
    return isinstance(found, type) and issubclass(found, BaseEstimator)
