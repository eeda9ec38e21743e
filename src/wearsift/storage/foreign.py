"""Estimators of other libraries inside a model file, through skops."""

import copy
import sys
from collections.abc import Callable, Collection, Iterator
from pkgutil import resolve_name
from typing import Any

import numpy as np
import skops.io
from sklearn.base import BaseEstimator
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import BallTree, KDTree
from sklearn.svm import OneClassSVM
from sklearn.tree._tree import Tree

from wearsift.errors import Declined, InputError
from wearsift.storage.tree import Foreign

# PyOD detectors that only do arithmetic on their attributes. Some others open files or fetch
# networks that an attribute names, so they load only when PyOD is trusted.
_PLAIN_PYOD = "abod cblof cof copod ecod gmm hbos iforest inne kde knn loda lof mcd ocsvm pca"
_PLAIN_MODULES = {f"pyod.models.{name}" for name in _PLAIN_PYOD.split()}
_SEARCH_TREES = {"KDTree": KDTree, "BallTree": BallTree}
_METRICS = {
    "EuclideanDistance64": "euclidean",
    "ManhattanDistance64": "manhattan",
    "ChebyshevDistance64": "chebyshev",
    "MinkowskiDistance64": "minkowski",
}


def dump_foreign(estimator: Any) -> bytes:
    try:
        return skops.io.dumps(_replaced(estimator, _as_recipe))
    except Exception as error:  # skops lets the object's own failure through
        name = type(estimator).__name__
        raise Declined(f"{name} cannot be saved without pickle: {error}") from None


def load_foreign(foreign: Foreign, trusted: Collection[str]) -> Any:
    """Load what skops trusts, what `_is_plain` knows, and what trusted packages define."""
    foreign.entries()  # refuses one that would unfold
    trusted = set(trusted) - {"wearsift"}
    doubtful = skops.io.get_untrusted_types(data=foreign.data)
    for path in doubtful:
        package = path.partition(".")[0]
        if not (_is_plain(path) or (package in trusted and _is_defined_in(path))):
            raise InputError(f"it needs {path}; name the package {package!r} as trusted to load it")
    estimator = skops.io.loads(foreign.data, trusted=doubtful)
    for part in _parts(estimator):
        _check_indices(part)
    return _replaced(estimator, _from_recipe)


def _is_plain(path: str) -> bool:
    module = path.rpartition(".")[0]
    if path in (f"{Tree.__module__}.Tree", "collections.OrderedDict"):
        return True
    if module.startswith("torch.nn.modules."):
        return _is_defined_in(path) and isinstance(resolve_name(path), type)
    if module.startswith("sklearn.") or module in _PLAIN_MODULES:
        found = resolve_name(path) if _is_defined_in(path) else None
        return isinstance(found, type) and issubclass(found, BaseEstimator)
    return False


def _is_defined_in(path: str) -> bool:
    """Not merely imported there: a module's `os.system` is not its package's code."""
    package = path.partition(".")[0]
    if ".__" in path:
        return False
    return getattr(resolve_name(path), "__module__", "").partition(".")[0] == package


def _parts(root: Any) -> Iterator[Any]:
    """Every object that `root` holds, once."""
    waiting, seen = [root], set()
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        if isinstance(part, dict):
            waiting += [*part, *part.values()]
        elif isinstance(part, list | tuple | set):
            waiting += part
        elif isinstance(part, np.ndarray) and part.dtype == object:
            waiting += list(part.flat)
        elif not isinstance(part, type | type(sys)):
            waiting += getattr(part, "__dict__", {}).values()


def _replaced(root: Any, replace: Callable[[Any], Any]) -> Any:
    """`root`, or a copy in which parts have given way to what `replace` returned for them."""
    swaps = {id(part): new for part in _parts(root) if (new := replace(part)) is not None}
    return copy.deepcopy(root, swaps) if swaps else root


def _recipe(kind: str, *parts: Any) -> dict[str, Any]:
    """Stands in for an object whose own state skops loses, or which is unsafe to take on trust."""
    return {"wearsift_recipe": kind, "parts": parts}


def _as_recipe(part: Any) -> Any:
    if isinstance(part, KDTree | BallTree):
        data, _, _, _, leaf_size, *_, metric, weights = part.__getstate__()
        return _recipe(type(part).__name__, np.asarray(data), leaf_size, weights, *_named(metric))
    if isinstance(part, DistanceMetric):
        return _recipe("metric", *_named(part))
    if torch := sys.modules.get("torch"):
        if isinstance(part, torch.Tensor):
            kind = "Parameter" if isinstance(part, torch.nn.Parameter) else "Tensor"
            return _recipe(kind, part.detach().cpu().numpy())
        if isinstance(part, torch.device):
            return _recipe("device")
        if isinstance(part, torch.optim.Optimizer):
            return "an optimiser, which scoring does not need"
    return None


def _named(metric: Any) -> tuple[str, dict[str, float]]:
    name = _METRICS.get(type(metric).__name__)
    if name is None:
        raise ValueError(f"it uses {type(metric).__name__}; use one of {[*_METRICS.values()]}")
    return name, {"p": metric.__getstate__()[0]} if name == "minkowski" else {}


def _from_recipe(part: Any) -> Any:
    if not (isinstance(part, dict) and "wearsift_recipe" in part):
        return None
    kind, parts = part["wearsift_recipe"], part["parts"]
    if kind in _SEARCH_TREES:  # built anew, so no index in it comes from the file
        data, leaf_size, weights, metric, options = parts
        return _SEARCH_TREES[kind](data, leaf_size, metric, sample_weight=weights, **options)
    if kind == "metric":
        return DistanceMetric.get_metric(parts[0], **parts[1])
    import torch

    if kind == "device":
        return torch.device("cpu")
    tensor = torch.tensor(parts[0])
    return torch.nn.Parameter(tensor, False) if kind == "Parameter" else tensor


def _check_indices(part: Any) -> None:
    """scikit-learn's compiled code follows these without looking."""
    if isinstance(part, Tree):
        if not 0 < part.node_count == part.capacity:
            raise ValueError("a tree has the wrong number of nodes")
        splits = np.flatnonzero(part.children_left != -1)
        children = np.array([part.children_left[splits], part.children_right[splits]])
        columns = part.feature[splits]
        if not ((splits < children) & (children < part.node_count)).all():
            raise ValueError("a tree's branch leads out of it")
        if not ((columns >= 0) & (columns < part.n_features)).all():
            raise ValueError("a tree splits on a column that does not exist")
    elif isinstance(part, BaseEstimator) and isinstance(tree := vars(part).get("tree_"), Tree):
        if vars(part).get("n_features_in_") != tree.n_features:
            raise ValueError("a tree does not fit its estimator's columns")
    elif isinstance(part, OneClassSVM) and hasattr(part, "support_") and not part._sparse:
        count = len(part.support_)
        shapes = part.support_vectors_.shape, part._dual_coef_.shape, part._intercept_.shape
        if shapes != ((count, part.n_features_in_), (1, count), (1,)):
            raise ValueError("the support vectors do not fit their weights")
