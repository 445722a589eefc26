"""Of a container's image, command line and environment, keep only how an autoscaler runs."""

import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from hindsight.analysis.replay.cluster_autoscaler_settings import KNOBS, NOT_FLAGS, NOT_MODELLED
from hindsight.analysis.vpa.flags import RecommenderFlags

# Stored for a value that the manifest does not show, such as one from a ConfigMap.
UNKNOWN = "unknown"

_KEPT = {
    "cluster-autoscaler": {*KNOBS, *NOT_MODELLED, "nodes", "max-empty-bulk-delete"} - {*NOT_FLAGS},
    "karpenter": {
        "batch-idle-duration",
        "batch-max-duration",
        "feature-gates",
        "min-values-policy",
        "preference-policy",
    },
    "vpa-recommender": {
        *(field.name.replace("_", "-") for field in fields(RecommenderFlags)),
        "recommender-name",
    },
    "vpa-updater": {
        "evict-after-oom-threshold",
        "eviction-rate-burst",
        "eviction-rate-limit",
        "eviction-tolerance",
        "in-place-skip-disruption-budget",
        "in-recommendation-bounds-eviction-lifetime-threshold",
        "min-replicas",
        "pod-update-threshold",
        "updater-interval",
    },
}
_FLAG = re.compile(r"(?<!\S)--([\w-]+)(?:(?:=| (?!--|-[a-z]))(\S+))?(?!\S)", re.ASCII)
_PLAIN_VALUE = re.compile(r"""["']?([\w.,:%/=+-]+)["']?""", re.ASCII)
_REFERENCE = re.compile(r"\$\((\w+)\)", re.ASCII)
_KARPENTER = re.compile(r"(^|/)karpenter([/-]controller)?($|[:@])")
_VERSION = re.compile(r"cluster-autoscaler[\w-]*:v?(\d+\.\d+(?:\.\d+)?)", re.ASCII)


def autoscaler_settings(container: Mapping[str, Any]) -> dict[str, Any]:
    """The program as `image`, and as `args` each of its known flags; nothing for other programs.

    Other arguments and variables may hold secrets, and are never kept.
    """
    image, variables = str(container.get("image")), _variables(container)
    if _KARPENTER.search(image) or "KARPENTER_SERVICE" in variables:
        program: str | None = "karpenter"
    else:
        called = f"{image.rpartition('/')[2]} {container.get('name')}"
        program = next((name for name in _KEPT if name != "karpenter" and name in called), None)
    if program is None:
        return {}
    kept, version = _KEPT[program], _VERSION.search(image)
    line = " ".join(str(word) for key in ("command", "args") for word in _items(container, key))
    flags = _FLAG.findall(_REFERENCE.sub(lambda found: variables.get(found[1], "$"), line))
    if program == "karpenter":  # It reads its flags from the environment too.
        flags[:0] = [(n.lower().replace("_", "-"), text) for n, text in variables.items() if text]
    return {
        "image": f"{program}:{version[1]}" if version else program,
        "args": [f"--{name}={_value(text)}" for name, text in flags if name in kept],
    }


def _value(text: str) -> str:
    plain = _PLAIN_VALUE.fullmatch(text or "true")
    return plain[1] if plain else UNKNOWN


def _items(container: Mapping[str, Any], key: str) -> list[Any]:
    items = container.get(key)
    return items if isinstance(items, list) else []


def _variables(container: Mapping[str, Any]) -> dict[str, str]:
    """Each as one word. A "$" stands for a value that is kept elsewhere."""
    return {
        str(entry.get("name")): "".join(str(entry.get("value", "$")).split())
        for entry in _items(container, "env")
        if isinstance(entry, dict) and entry.keys() & {"value", "valueFrom"}
    }
