"""cluster-autoscaler's settings: its node groups, and its flags under upstream's names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hindsight.analysis.replay.cluster_autoscaler.groups import NodeGroup
from hindsight.analysis.replay.knobs import (
    Knob,
    choice,
    duration,
    find_name,
    interval,
    share,
    show_duration,
    show_truth,
    truth,
    whole,
)
from hindsight.analysis.units import DAY_US, HOUR_US, MINUTE_US, SECOND_US

Version = tuple[int, int]  # Minor and patch.

OLDEST_MINOR, NEWEST = 30, (36, 1)
EXPANDERS = ("least-waste", "most-pods", "least-nodes", "price", "priority", "random")
_LATEST_PATCH = 99
# By minor version, the first patch in which a node exactly at the threshold may go.
_INCLUSIVE_FROM = {32: 6, 33: 4, 34: 3, 35: 0, 36: 0}


@dataclass(frozen=True)
class ClusterAutoscalerSettings:
    """Durations are microseconds. `of` gives the settings that hold for one group."""

    groups: tuple[NodeGroup, ...] = ()
    by_group: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    version: Version = NEWEST
    template: str = "real"
    cache_expiry: int = 3650 * DAY_US
    scan_interval: int = 10 * SECOND_US
    frequent_loops: bool = True
    expendable_below: int = -10
    expanders: tuple[str, ...] = ("least-waste",)
    balance: bool = False
    new_pod_delay: int = 0
    enforce_min_size: bool = False
    max_nodes_per_scale_up: int = 1000
    max_nodes_total: int = 0
    cores_total: tuple[int, int] = (0, 320_000)
    memory_total: tuple[int, int] = (0, 6_400_000)
    scale_down: bool = True
    scale_down_unready: bool = True
    threshold: float = 0.5
    gpu_threshold: float = 0.5
    ignore_daemonsets: bool = False
    ignore_mirror_pods: bool = False
    unneeded_time: int = 10 * MINUTE_US
    unready_time: int = 20 * MINUTE_US
    delay_after_add: int = 10 * MINUTE_US
    delay_after_delete: int = 0
    delay_after_failure: int = 3 * MINUTE_US
    local_delays: bool = False
    recheck_timeout: int = 5 * MINUTE_US
    parallelism: int = 10
    drain_parallelism: int = 1
    soft_taints: int = 10
    delay_after_taint: int = 5 * SECOND_US
    eviction_time: int = 2 * MINUTE_US
    skip_system_pods: bool = True
    system_pod_timeout: int | None = HOUR_US
    skip_local_storage: bool = True
    skip_custom_controllers: bool = True
    min_replicas: int = 0
    min_size: int | None = None  # None: as the group has it.
    max_size: int | None = None
    priority: int | None = None

    def of(self, group: NodeGroup) -> "ClusterAutoscalerSettings":
        own = replace(self, **self.by_group.get(group.name, {}))
        return replace(
            own,
            min_size=group.min_size if own.min_size is None else own.min_size,
            max_size=group.max_size if own.max_size is None else own.max_size,
        )

    @property
    def threshold_is_inclusive(self) -> bool:
        minor, patch = self.version
        return minor in _INCLUSIVE_FROM and patch >= _INCLUSIVE_FROM[minor]


def _version(text: str) -> Version:
    match = re.fullmatch(r"v?1\.(\d\d)(?:\.(\d\d?))?", text, re.ASCII)
    if not match or not OLDEST_MINOR <= int(match[1]) <= NEWEST[0]:
        raise ValueError(f"{text!r} is no version from 1.{OLDEST_MINOR} to 1.{NEWEST[0]}")
    return min((int(match[1]), int(match[2] or _LATEST_PATCH)), NEWEST)


def _show_version(version: Version) -> str:
    return f"1.{version[0]}.{version[1]}".removesuffix(f".{_LATEST_PATCH}")


def _expanders(text: str) -> tuple[str, ...]:
    return tuple(choice(*EXPANDERS)(name.strip()) for name in re.split(r"[,+]", text))


def _integer(text: str) -> int:
    if not re.fullmatch(r"-?\d{1,10}", text, re.ASCII):
        raise ValueError(f"{text!r} is not a whole number")
    return int(text)


def _span(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9}):(\d{1,9})", text, re.ASCII)
    if not match or int(match[1]) > int(match[2]):
        raise ValueError(f"{text!r} is not MIN:MAX, such as 0:400")
    return int(match[1]), int(match[2])


def _wait(attribute: str, about: str) -> Knob:
    return Knob(attribute, about, duration, show_duration)


def _switch(attribute: str, about: str) -> Knob:
    return Knob(attribute, about, truth, show_truth)


def _limits(attribute: str, about: str) -> Knob:
    return Knob(attribute, about, _span, lambda span: "{}:{}".format(*span))


KNOBS: dict[str, Knob] = {
    "scale-down-utilization-threshold": Knob(
        "threshold", "A node may go if its pods request at most this share", share, "{:g}".format
    ),
    "scale-down-gpu-utilization-threshold": Knob(
        "gpu_threshold", "The same for a GPU node, of its GPUs", share, "{:g}".format
    ),
    "ignore-daemonsets-utilization": _switch("ignore_daemonsets", "Leave DaemonSets out of it"),
    "ignore-mirror-pods-utilization": _switch("ignore_mirror_pods", "Leave static pods out of it"),
    "scale-down-enabled": _switch("scale_down", "Remove nodes at all"),
    "scale-down-unready-enabled": _switch("scale_down_unready", "Remove NotReady nodes"),
    "scale-down-unneeded-time": _wait("unneeded_time", "How long a node must be unneeded"),
    "scale-down-unready-time": _wait("unready_time", "The same for a NotReady node"),
    "scale-down-delay-after-add": _wait("delay_after_add", "The cooldown after a scale-up"),
    "scale-down-delay-after-delete": _wait("delay_after_delete", "The cooldown after a removal"),
    "scale-down-delay-after-failure": _wait(
        "delay_after_failure", "The cooldown after an API error, which a replay never has"
    ),
    "scale-down-delay-type-local": _switch("local_delays", "Each group has its own cooldowns"),
    "unremovable-node-recheck-timeout": _wait(
        "recheck_timeout", "The wait after a node was found unremovable"
    ),
    "max-scale-down-parallelism": Knob("parallelism", "Nodes removed at once", whole(1)),
    "max-drain-parallelism": Knob("drain_parallelism", "Of those, nodes with pods", whole(0)),
    "max-bulk-soft-taint-count": Knob("soft_taints", "Soft taints changed in a loop", whole(0)),
    "node-delete-delay-after-taint": _wait("delay_after_taint", "The wait before a drain"),
    "max-pod-eviction-time": _wait("eviction_time", "How long a refused eviction is retried"),
    "skip-nodes-with-system-pods": _switch("skip_system_pods", "kube-system pods block a drain"),
    "blocking-system-pod-distruption-timeout": _wait(
        "system_pod_timeout", "The age until which they do"
    ),
    "skip-nodes-with-local-storage": _switch("skip_local_storage", "Local volumes block a drain"),
    "skip-nodes-with-custom-controller-pods": _switch(
        "skip_custom_controllers", "Pods of other controllers block a drain"
    ),
    "min-replica-count": Knob("min_replicas", "Smaller ReplicaSets block a drain", whole(0)),
    "expander": Knob("expanders", f"{', '.join(EXPANDERS)}; chain with +", _expanders, ",".join),
    "balance-similar-node-groups": _switch("balance", "Share new nodes among like groups"),
    "new-pod-scale-up-delay": _wait("new_pod_delay", "Younger pods add no node"),
    "expendable-pods-priority-cutoff": Knob(
        "expendable_below", "Pods of lower priority neither add nor keep a node", _integer
    ),
    "enforce-node-group-min-size": _switch("enforce_min_size", "Raise a group to its minimum"),
    "max-nodes-per-scaleup": Knob("max_nodes_per_scale_up", "Nodes added in a loop", whole(1)),
    "max-nodes-total": Knob("max_nodes_total", "Nodes in the cluster; 0 for no limit", whole(0)),
    "cores-total": _limits("cores_total", "Cores in the cluster, as MIN:MAX"),
    "memory-total": _limits("memory_total", "GiB in the cluster, as MIN:MAX"),
    "scan-interval": Knob("scan_interval", "The time between loops", interval, show_duration),
    "frequent-loops-enabled": _switch("frequent_loops", "Loop at once when there is work"),
    "node-info-cache-expire-time": _wait("cache_expiry", "How long a gone node is the template"),
    "min-size": Knob("min_size", "A group's fewest nodes", whole(0)),
    "max-size": Knob("max_size", "A group's most nodes", whole(0)),
    "priority": Knob("priority", "A group's rank for the priority expander", whole(0)),
    "template": Knob(
        "template",
        "What a new node is imagined from: real, cloud or hybrid",
        choice("real", "cloud", "hybrid"),
        upstream=False,
    ),
    "version": Knob("version", f"1.{OLDEST_MINOR} to 1.{NEWEST[0]}", _version, _show_version),
}
NOT_FLAGS = ("min-size", "max-size", "priority", "template", "version")
# Flags that change what it does, and that the model lacks.
NOT_MODELLED = (
    "balancing-ignore-label",
    "balancing-label",
    "capacity-buffer-pod-injection-enabled",
    "capacity-quotas-enabled",
    "enable-proactive-scaleup",
    "enable-provisioning-requests",
    "fastpath-binpacking-enabled",
    "force-ds",
    "gpu-total",
    "max-allocatable-difference-ratio",
    "max-free-difference-ratio",
    "memory-difference-ratio",
    "salvo-scale-up",
    "scheduler-config-file",
)
PER_GROUP = (
    "scale-down-utilization-threshold",
    "scale-down-gpu-utilization-threshold",
    "scale-down-unneeded-time",
    "scale-down-unready-time",
    "ignore-daemonsets-utilization",
    "min-size",
    "max-size",
    "priority",
)
_ALIASES = {
    name.replace("ization", "isation").replace("distruption", "disruption"): name for name in KNOBS
}


def knob_name(written: str) -> str:
    """The name in `KNOBS` of `NAME` or `GROUP.NAME`, in any case and with or without dashes."""
    return find_name(written.rpartition(".")[2], KNOBS, _ALIASES, "cluster-autoscaler")


def cluster_autoscaler_settings(
    groups: Iterable[NodeGroup] = (), overrides: Mapping[str, str] | None = None
) -> ClusterAutoscalerSettings:
    """From `NAME` or `GROUP.NAME` overrides. Raises ValueError."""
    groups = tuple(groups)
    given: dict[str, dict[str, Any]] = {"": {}}
    for written, text in (overrides or {}).items():
        name, only = knob_name(written), written.rpartition(".")[0]
        try:
            if only:
                _check_group(name, only, groups)
            given.setdefault(only, {})[KNOBS[name].attribute] = KNOBS[name].read(str(text).strip())
        except ValueError as error:
            raise ValueError(f"{written}: {error}") from None
    for_all = given.pop("")
    defaults = _older_defaults(for_all.get("version", NEWEST)[0])
    settings = ClusterAutoscalerSettings(groups, given, **defaults | for_all)
    for group in groups:
        own = settings.of(group)
        if own.max_size is not None and (own.min_size or 0) > own.max_size:
            raise ValueError(
                f"node group {group.name} would have a min-size of {own.min_size}, "
                f"above its max-size of {own.max_size}"
            )
    return settings


def _check_group(name: str, only: str, groups: Iterable[NodeGroup]) -> None:
    if name not in PER_GROUP:
        raise ValueError(f"this holds for all node groups; leave out '{only}.'")
    if only not in (names := [group.name for group in groups]):
        raise ValueError(f"there is no node group {only!r}; there are {', '.join(names)}")


def _older_defaults(minor: int) -> dict[str, Any]:
    before_33 = {"expanders": ("random",), "system_pod_timeout": None} if minor < 33 else {}
    return {"frequent_loops": minor >= 35, **before_33}


def described(settings: ClusterAutoscalerSettings) -> dict[str, str]:
    """Every setting in force as `NAME`, and what was set for one group as `GROUP.NAME`."""
    shown = {}
    for name, knob in KNOBS.items():
        if (value := getattr(settings, knob.attribute)) is not None:
            shown[name] = knob.show(value)
        for group, own in sorted(settings.by_group.items()):
            if knob.attribute in own:
                shown[f"{group}.{name}"] = knob.show(own[knob.attribute])
    return shown


def proposals_in_force(settings: ClusterAutoscalerSettings) -> list[str]:
    """The settings that upstream does not have, where they change anything."""
    return [] if settings.template == "real" else ["template"]
