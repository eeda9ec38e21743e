"""One colour and one marker per method, in every figure and page."""

from collections.abc import Sequence
from itertools import cycle

INK, MUTED, RULE = "#1c2430", "#5d6877", "#dde1e7"
NORMAL, ANOMALOUS = "#8c96a3", "#b2182b"

# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers. No twenty colours stay
# apart for everyone, so figures also name each line, and each method has its own marker.
_FIXED = {
    "ae": "#000000",
    "ocsvm": "#999933",
    "iforest": "#117733",
    "wiracad": "#e69f00",
    "srr": "#0072b2",
    "usdr": "#56b4e9",
    "rda": "#44aa99",
    "read-unsup": "#cc79a7",
    "read-informed": "#882255",
    "sift": "#d55e00",
    "sift-informed": "#663333",
    "lcae": "#332288",
    "deep-svdd": "#ee8866",
    "alad": "#6699cc",
    "loe": "#aa4499",
    "iad": "#997700",
    "knn": "#777777",
    "mcd": "#ee3377",
    "pca": "#225555",
    "ncae": "#cc3311",
    "itsr": "#009988",
    "reweighting": "#ddaa33",
    "ad-ddpm": "#994455",
    "dte": "#33bbee",
    "lstm-ae": "#222255",
    "conv-ae": "#666633",
}
_SPARE = ("#bb5566", "#004488", "#009e73", "#bbcc33", "#ffaabb")
_MARKERS = "osD^vPX<>*hpd"


def palette(methods: Sequence[str]) -> dict[str, str]:
    """Built-in methods keep their colours from study to study; variants take free ones."""
    spare = cycle([*_SPARE, *(_FIXED[name] for name in _FIXED if name not in methods)])
    return {method: _FIXED.get(method) or next(spare) for method in methods}


def markers(methods: Sequence[str]) -> dict[str, str]:
    order = [*_FIXED, *(method for method in methods if method not in _FIXED)]
    return dict(zip(order, cycle(_MARKERS)))
