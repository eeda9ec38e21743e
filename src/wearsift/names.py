"""The name tables. Adding a method or a dataset is one new file and one line here."""

from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from wearsift.errors import require_known

if TYPE_CHECKING:
    from wearsift.datasets.base import Source
    from wearsift.detectors.base import Detector

METHODS = {
    "ae": "wearsift.detectors.refinement.ae:AE",
    "ocsvm": "wearsift.detectors.classical.ocsvm:OCSVM",
    "iforest": "wearsift.detectors.classical.iforest:IForest",
    "wiracad": "wearsift.detectors.refinement.wiracad:WIRACAD",
    "srr": "wearsift.detectors.refinement.srr:SRR",
    "usdr": "wearsift.detectors.refinement.usdr:USDR",
    "rda": "wearsift.detectors.refinement.rda:RDA",
    "read-unsup": "wearsift.detectors.deep.read.detector:READUnsup",
    "read-informed": "wearsift.detectors.deep.read.detector:READInformed",
    "lcae": "wearsift.detectors.deep.lcae.detector:LCAE",
    "deep-svdd": "wearsift.detectors.deep.deep_svdd.detector:DeepSVDD",
    "alad": "wearsift.detectors.deep.alad.detector:ALAD",
    "sift": "wearsift.detectors.sift.detector:Sift",
    "sift-informed": "wearsift.detectors.sift.informed:SiftInformed",
    "loe": "wearsift.detectors.refinement.loe:LOE",
    "iad": "wearsift.detectors.refinement.iad:IAD",
    "knn": "wearsift.detectors.classical.knn:KNN",
    "mcd": "wearsift.detectors.classical.mcd:MCD",
    "pca": "wearsift.detectors.classical.pca:PCA",
    "ncae": "wearsift.detectors.deep.ncae:NCAE",
    "itsr": "wearsift.detectors.deep.itsr:ITSR",
    "reweighting": "wearsift.detectors.refinement.reweighting:Reweighting",
    "ad-ddpm": "wearsift.detectors.deep.diffusion.ad_ddpm:ADDDPM",
    "dte": "wearsift.detectors.deep.diffusion.dte:DTE",
    "lstm-ae": "wearsift.detectors.refinement.sequence_ae:LSTMAE",
    "conv-ae": "wearsift.detectors.refinement.sequence_ae:ConvAE",
}

# What a model file calls each class. A class may move or be renamed, but its tag stays.
STORED = {
    **METHODS,
    "dataset": "wearsift.datasets.base:Dataset",
    "forest": "wearsift.detectors.classical.iforest:Forest",
    "ellipsoid": "wearsift.detectors.classical.mcd:Ellipsoid",
    "q-network": "wearsift.detectors.deep.read.network:QNetwork",
    "imported": "wearsift.detectors.imported:Imported",
    "autoencoder": "wearsift.networks.autoencoder:Autoencoder",
    "sequence-autoencoder": "wearsift.detectors.refinement.sequence_backbone:SequenceAutoencoder",
    "fitted-estimator": "wearsift.detectors.refinement.estimator:FittedEstimator",
    "likeness": "wearsift.detectors.sift.likeness:Likeness",
    "signature": "wearsift.detectors.sift.density:Signature",
    "bags": "wearsift.detectors.sift.neighbours:Bags",
    "neighbours": "wearsift.detectors.sift.neighbours:Neighbours",
    "wear": "wearsift.detectors.sift.wear:Wear",
    "ensemble": "wearsift.detectors.sift.ensemble:Ensemble",
    "scale": "wearsift.detectors.sift.view:Scale",
    "chart": "wearsift.detectors.sift.chart:Chart",
    "drift": "wearsift.detectors.sift.drift:Drift",
    "core": "wearsift.detectors.sift.core:Core",
    "density": "wearsift.detectors.sift.density:Density",
    "plain-density": "wearsift.detectors.sift.density:PlainDensity",
    "forecast": "wearsift.detectors.sift.forecast:Forecast",
    "nearest": "wearsift.detectors.sift.nearest:Nearest",
    "pattern": "wearsift.detectors.sift.pattern:Pattern",
    "performance": "wearsift.detectors.sift.performance:Performance",
    "relation": "wearsift.detectors.sift.relation:Relation",
    "table-relation": "wearsift.detectors.sift.table_relation:TableRelation",
    "sift-0.1": "wearsift.storage.released_sift:ReleasedSift",
    "regression": "wearsift.preprocessing.regression:Regression",
    "response": "wearsift.preprocessing.response:Response",
    "channels": "wearsift.monitoring.intake.channels:Channels",
    "inputs": "wearsift.monitoring.intake.inputs:Inputs",
    "liveness": "wearsift.monitoring.intake.liveness:Liveness",
    "peaks": "wearsift.monitoring.peaks:Peaks",
    "running": "wearsift.monitoring.intake.stops:Running",
    "history-end": "wearsift.monitoring.state:HistoryEnd",
    "event": "wearsift.monitoring.events:Event",
    "dismissals": "wearsift.monitoring.dismissals:Dismissals",
    "notice": "wearsift.monitoring.state:Notice",
    "notified": "wearsift.monitoring.state:Notified",
    "precedent": "wearsift.monitoring.precedents:Precedent",
    "renewal": "wearsift.monitoring.repairs:Renewal",
    "trace": "wearsift.monitoring.traces:Trace",
    "calibration": "wearsift.monitoring.calibration:Calibration",
    "monitor": "wearsift.monitoring.monitor:Monitor",
    "asset-state": "wearsift.monitoring.state:AssetState",
    "fleet-state": "wearsift.monitoring.state:FleetState",
    "network-layout": "wearsift.networks.training:Layout",
    "training-outcome": "wearsift.networks.training:Outcome",
    "baselines": "wearsift.preprocessing.baselines:Baselines",
    "regime": "wearsift.preprocessing.regimes:Cell",
    "regimes": "wearsift.preprocessing.regimes:Regimes",
    "regime-split": "wearsift.preprocessing.regimes:Split",
    "scaling": "wearsift.preprocessing.scaling:Scaling",
    "steps": "wearsift.preprocessing.steps:Steps",
    "grid": "wearsift.tables.grid:Grid",
    "grid-carry": "wearsift.tables.grid:Carry",
    "table-options": "wearsift.tables.options:TableOptions",
}

# Each module holds `SOURCES`, a table of the dataset names that it serves.
DATASET_MODULES = (
    "wearsift.datasets.simulated",
    "wearsift.datasets.smd",
    "wearsift.datasets.skab",
    "wearsift.datasets.tep",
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
    "Notifier": "wearsift.monitoring.notices:Notifier",
    "backtest": "wearsift.monitoring.backtests:backtest",
    "load": "wearsift.storage.archive:load",
    "results": "wearsift.pipeline.results:results",
    "save": "wearsift.storage.archive:save",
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
