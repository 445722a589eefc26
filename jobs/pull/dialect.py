"""Which labels name a series' namespace, pod, container and node."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hindsight.analysis.setting import setting

_LABEL_NAME = re.compile(r"[^\W\d][\w./-]*")  # Prometheus 3 keeps OpenTelemetry's dots.

RUNTIME_POD_LABEL = "container_label_io_kubernetes_pod_name"
RUNTIME_CONTAINER_LABEL = "container_label_io_kubernetes_container_name"

# Best first. Prometheus renames a series' own label to `exported_*` when the scrape target has
# one of that name, and a cAdvisor outside the kubelet gives only the runtime's labels.
SPELLINGS = {
    "namespace": (
        "exported_namespace",
        "container_label_io_kubernetes_pod_namespace",
        "namespace",
        "k8s_namespace_name",
        "kubernetes_namespace",
    ),
    "pod": (
        "exported_pod",
        RUNTIME_POD_LABEL,
        "pod",
        "pod_name",
        "k8s_pod_name",
    ),
    "container": (
        "exported_container",
        RUNTIME_CONTAINER_LABEL,
        "container",
        "container_name",
        "k8s_container_name",
    ),
    "node": ("exported_node", "node", "k8s_node_name"),
}


@dataclass(frozen=True)
class LabelSettings:
    """Labels"""

    namespace_label: str | None = setting(
        None, "The label that names the namespace, if it is not detected.", metavar="LABEL"
    )
    pod_label: str | None = setting(None, "The same for the pod.", metavar="LABEL")
    container_label: str | None = setting(None, "The same for the container.", metavar="LABEL")
    node_label: str | None = setting(None, "The same for the node.", metavar="LABEL")
    cluster_label: str | None = setting(
        None, "The same for the cluster, in a store that holds several.", metavar="LABEL"
    )
    select: tuple[str, ...] = setting(
        (), "Read only the series that have this label.", metavar="LABEL=VALUE"
    )

    def __post_init__(self) -> None:
        for pair in self.select:
            if "=" not in pair:
                raise ValueError(f"--select {pair} has no value; write it like --select env=prod")
        overrides = [getattr(self, f"{part}_label") for part in (*SPELLINGS, "cluster")]
        for name in (*overrides, *self.selected):
            if name is not None and not _LABEL_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is no label name; use letters, digits and _ . / -")

    @property
    def selected(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self.select)


class Dialect:
    """Reads each part of a series' identity; "" if it has none.

    An override is tried first and not alone, since exporters in one store may differ.
    """

    def __init__(self, settings: LabelSettings) -> None:
        self.spellings = {
            part: (override, *names) if (override := getattr(settings, f"{part}_label")) else names
            for part, names in SPELLINGS.items()
        }

    def _read(self, part: str, labels: Mapping[str, str]) -> str:
        for name in self.spellings[part]:
            if value := labels.get(name):
                return value
        return ""

    def namespace(self, labels: Mapping[str, str]) -> str:
        return self._read("namespace", labels)

    def pod(self, labels: Mapping[str, str]) -> str:
        return self._read("pod", labels)

    def container(self, labels: Mapping[str, str]) -> str:
        return self._read("container", labels)

    def node(self, labels: Mapping[str, str]) -> str:
        return self._read("node", labels)
