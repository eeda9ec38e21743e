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


# The steps that lead from each format to the next, in order.
_STEPS = {1: [_tags_for_paths, _one_dense_layout]}
FORMAT_VERSION = max(_STEPS) + 1


def migrated(content: Any, version: int) -> Any:
    for older in range(version, FORMAT_VERSION):
        for step in _STEPS[older]:
            content = rewritten(content, step)
    return content
