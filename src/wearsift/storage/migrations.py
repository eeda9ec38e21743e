"""Each step takes a file's content from one format to the next. No other code knows old formats."""

import io
import json
import re
import zipfile
from typing import Any

import numpy as np

from wearsift.storage.tree import Foreign, Record, rewritten

# A class of format 1 has its name in lower case and hyphens as its tag, but for these.
_FORMAT_1_TAGS = {
    "Cell": "regime",
    "IForest": "iforest",
    "Layout": "network-layout",
    "Outcome": "training-outcome",
    "Split": "regime-split",
}


def _tags_for_paths(node: Record | Foreign) -> Record | Foreign:
    """Format 1 named our classes by their module."""
    if isinstance(node, Foreign):
        return _plain_recipes(node)
    if node.tag.startswith("wearsift."):
        name = node.tag.rpartition(":")[2]
        hyphenated = re.sub("(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "-", name).lower()
        return Record(_FORMAT_1_TAGS.get(name, hyphenated), node.state)
    return node


def _plain_recipes(foreign: Foreign) -> Foreign:
    """Inside skops entries too, where a recipe was an object and is now a dict."""

    def as_dict(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("__module__") != "wearsift.storage_foreign":
            return node
        attributes = node["content"]["content"]
        content = {"wearsift_recipe": attributes["kind"], "parts": attributes["parts"]}
        return node["content"] | {"content": content, "__id__": node["__id__"]}

    entries, data = foreign.entries(), io.BytesIO()
    schema = json.loads(entries["schema.json"], object_hook=as_dict)
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in (entries | {"schema.json": json.dumps(schema).encode()}).items():
            archive.writestr(name, content)
    return Foreign(data.getvalue())


def _one_dense_layout(node: Record | Foreign) -> Record | Foreign:
    """Networks list their widths, and each bias follows its matrix; the autoencoder's came last."""
    match node:
        case Record("q-network", {"width": width, **rest}):
            return Record(node.tag, rest | {"widths": (width, 128, 10, 2)})
        case Record("autoencoder", {"width": width, "hidden": hidden, **rest}):
            d, h = (width + 3) // 4 * 4, (hidden + 3) // 4 * 4
            parts = np.split(rest["weights"], [h * d, 2 * h * d, 2 * h * d + h])
            weights = np.concatenate([parts[0], parts[2], parts[1], parts[3]])
            return Record(node.tag, rest | {"widths": (width, hidden, width), "weights": weights})
    return node


def _released_sift(node: Record | Foreign) -> Record | Foreign:
    """Sift's old parts become one scorer. Known by its state, so that a user's subclass is too."""
    match node:
        case Record(tag, {"neighbours_": Record("neighbours"), "levels_": _}):
            state = dict(node.state)
        case Record(tag, {"without": [*parts], "memory": _}):  # not fitted
            return Record(tag, node.state | {"without": [part for part in parts if part != "jolt"]})
        case _:
            return node
    names = ("neighbours", "signature", "wear", "levels", "span", "units")
    scorer = {name: state.pop(f"{name}_") for name in names}
    residuals = state.pop("residuals_")
    trust = residuals.state["trust"] if residuals else 0.0
    scorer |= {
        "regression": residuals
        and Record("regression", {name: residuals.state[name] for name in ("centre", "matrix")}),
        "trust": trust,
        "recent": 0.0 if "jolt" in state["without"] else (1 - trust) / 2,
        "compressed": state["scaler"] == "arcsinh",
        "examples": state["examples_"],
    }
    if "glaring_" in state:
        state["extreme_"] = state.pop("glaring_")
    state["without"] = [part for part in state["without"] if part != "jolt"]
    return Record(tag, state | {"ensemble_": Record("sift-0.1", scorer)})


def _added_fields(node: Record | Foreign) -> Record | Foreign:
    """Values under which an old model scores as it did: no clock, and a budget of rows."""
    match node:
        case Record("steps"):
            added: dict[str, Any] = {"interval": None}
        case Record("asset-state", {"event": event, "run": run, "time": time, **rest}):
            hold = left = 0
            if event is not None:  # with the default persistence, its pause was 13 rows
                quiet = rest["rows"] - 1 - event.state.pop("last_row")
                hold, left = int(quiet == 0), max(13 - quiet, 1)
                blame = np.array(event.state["blame"], float)
                event.state |= {"sensor": -1, "blame": blame, "stages": np.empty((0, 3))}
                event.state |= dict.fromkeys(["readings", "expected"], np.full_like(blame, np.nan))
                event.state["sums"] = np.empty((0, 2, len(blame)))
            added = {"event": event, "time": time, "seen": [] if time is None else [-np.inf, time]}
            added |= {"stopped": False, "unusable": 0, "accepted": False, "needed": []}
            added |= {"quiet": [0.0, 0.0], "in_repair": False, "learned": False}
            return Record(node.tag, rest | added | {"counters": [run, hold, left, 0]})
        case Record("wear"):
            added = {"allowance": 1}
        case Record("scaling"):
            added = {"quick": False}
        case Record("calibration"):
            added = {"tail": ()}
        case Record("fleet-state"):
            added = {"inputs": {}, "columns": [], "sensors": [], "renewals": {}, "traces": {}}
            notified = Record("notified", {"events": {}, "lost": [], "unsent": []})
            added |= {"precedents": [], "notified": notified}
        case Record(_, {"calibration_": Record("calibration"), "detector": Record(_, detector)}):
            columns = detector["feature_names_in_"].tolist()
            patience = {
                "blanks": np.ones(len(columns)),
                "rests": np.full(len(columns), np.nan),
                "repeats": np.full(len(columns) + 1, np.inf),
            }
            inputs = dict.fromkeys(["channels", "running", "interval"]) | {
                "columns": columns,
                "has_stops": False,
                "liveness": Record("liveness", patience),
                "conditions": list(detector["conditions"] or ()),
            }
            added = dict.fromkeys(["false_alarms", "running", "peaks_", "ended_"])
            added |= {"inputs_": Record("inputs", inputs), "clock_": "none"}
            options = node.state["options"].state
            dialect = {"date_order": node.state.pop("date_order_"), "decimal": options["decimal"]}
            added["dialect_"] = {name: value for name, value in dialect.items() if value}
            added |= {"left_out_": options["ignore"], "odd_": {}, "dismissed_": {}}
            added |= {"fitted_until_": {}, "precedents_": [], "tolerances_": {}, "renewals_": {}}
        case _:
            return node
    return Record(node.tag, node.state | added)


# The steps that lead from each format to the next, in order.
_STEPS = {1: [_tags_for_paths, _one_dense_layout, _added_fields, _released_sift]}
FORMAT_VERSION = max(_STEPS) + 1


def migrated(content: Any, version: int) -> Any:
    for older in range(version, FORMAT_VERSION):
        for step in _STEPS[older]:
            content = rewritten(content, step)
    return content
