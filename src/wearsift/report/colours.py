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
}
_SPARE = (
    "#332288 #ee3377 #009e73 #997700 #6699cc #aa4499 #777777 #ee8866 #225555 #663333 #bbcc33 "
    "#ffaabb"
)
_MARKERS = "osD^vPX<>*hpd"


def palette(methods: Sequence[str]) -> dict[str, str]:
    """The paper's methods keep their colours from study to study."""
    spare = cycle(_SPARE.split())
    return {method: _FIXED.get(method) or next(spare) for method in methods}


def markers(methods: Sequence[str]) -> dict[str, str]:
    order = [*_FIXED, *(method for method in methods if method not in _FIXED)]
    return dict(zip(order, cycle(_MARKERS)))
