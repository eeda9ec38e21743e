"""The one way this package compiles: cached on disk, free of the interpreter lock."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba

_HERE = Path(__file__).parent
# Numba notices an edit to a function's own file, not to the files it calls into. Compiled code
# calls across files only into this folder, so the cache is named after the folder's contents.
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_HERE.glob("*.py"))))
_CACHE = Path(numba.config.CACHE_DIR or _HERE / "__pycache__") / _SOURCES.hexdigest()[:12]

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Decorate with `@compiled`, or `@compiled(...)` to change numba's options."""
    if function is None:
        return partial(compiled, **options)
    defaults = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
    users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        return numba.njit(**defaults | options)(function)
    finally:
        numba.config.CACHE_DIR = users_cache
