"""The name tables. Adding a method or a dataset is one new file and one line here."""

from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from wearsift.errors import require_known

if TYPE_CHECKING:
    from wearsift.datasets.base import Source
    from wearsift.detectors.base import Detector

METHODS = {
    "ae": "wearsift.detectors.ae:AE",
    "ocsvm": "wearsift.detectors.ocsvm:OCSVM",
    "iforest": "wearsift.detectors.iforest:IForest",
    "wiracad": "wearsift.detectors.wiracad:WIRACAD",
    "srr": "wearsift.detectors.srr:SRR",
    "usdr": "wearsift.detectors.usdr:USDR",
    "rda": "wearsift.detectors.rda:RDA",
    "read-unsup": "wearsift.detectors.read:READUnsup",
    "read-informed": "wearsift.detectors.read:READInformed",
    "lcae": "wearsift.detectors.lcae:LCAE",
    "deep-svdd": "wearsift.detectors.deep_svdd:DeepSVDD",
    "alad": "wearsift.detectors.alad:ALAD",
    "sift": "wearsift.detectors.sift:Sift",
    "sift-informed": "wearsift.detectors.sift:SiftInformed",
    "loe": "wearsift.detectors.loe:LOE",
    "iad": "wearsift.detectors.iad:IAD",
    "knn": "wearsift.detectors.knn:KNN",
    "mcd": "wearsift.detectors.mcd:MCD",
    "pca": "wearsift.detectors.pca:PCA",
}

# Each module holds `SOURCES`, a table of the dataset names that it serves.
DATASET_MODULES = (
    "wearsift.datasets.simulated",
    "wearsift.datasets.smd",
    "wearsift.datasets.scania",
    "wearsift.datasets.cbm",
    "wearsift.datasets.femto",
    "wearsift.datasets.cmapss",
    "wearsift.datasets.adbench",
    "wearsift.datasets.kdd99",
    "wearsift.datasets.mnist",
    "wearsift.datasets.celeba",
    "wearsift.datasets.digits",
)

EXPORTS = {
    **{path.partition(":")[2]: path for path in METHODS.values()},
    "InputError": "wearsift.errors:InputError",
    "Monitor": "wearsift.monitoring.monitor:Monitor",
    "load": "wearsift.storage:load",
    "save": "wearsift.storage:save",
}


def detector(name: str, **params: Any) -> "Detector":
    """Make the detector with this name, or wrap the one at this import path."""
    if "." in name or ":" in name:
        return import_module("wearsift.detectors.imported").from_import_path(name, params)
    require_known("method", name, METHODS)
    method = resolve_name(METHODS[name])()
    for key in params:
        require_known(f"parameter of {name}", key, method.get_params())
    return method.set_params(**params)


def sources() -> "dict[str, Source]":
    """Every built-in dataset, by name."""
    modules = map(import_module, DATASET_MODULES)
    return {name: source for module in modules for name, source in module.SOURCES.items()}
