"""The series of kube-state-metrics, and of the exporters that add to it or copy it."""

import re
from collections.abc import Iterator

from hindsight.analysis.units import plural
from hindsight.jobs.doctor.finding import Finding
from hindsight.jobs.doctor.survey import Seen, Survey, difference, twins
from hindsight.jobs.doctor.usage_checks import spelling
from hindsight.jobs.phrases import some_of
from hindsight.jobs.pull.state import metrics as state_metrics
from hindsight.jobs.pull.state.metrics import StateSettings

REQUESTS = "kube_pod_container_resource_requests"
ALLOCATABLE = "kube_node_status_allocatable"
_RESTARTS = "kube_pod_container_status_restarts_total"
_REASON = "kube_pod_container_status_last_terminated_reason"
_CORE = ("kube_pod_info", "kube_pod_owner", REQUESTS, f"{REQUESTS}_cpu_cores", ALLOCATABLE)
_COST_TOOL = re.compile(r"opencost|kubecost|cost-analyzer|cost-model", re.IGNORECASE)
_COUNTED_ONCE = "Nothing here: duplicates are counted once. A plain sum() over them is doubled."
_GROUP_LABEL = re.compile(r"node_?group|node_?pool|agentpool|provisioner|instance_?(type|group)")
_NEEDED = (
    (
        "requests",
        REQUESTS,
        "pods",
        "`waste` cannot be worked out, and no current request is shown.",
    ),
    ("pod phases", "kube_pod_status_phase", "pods", "Finished pods may count as holding requests."),
    ("node allocatable", ALLOCATABLE, "nodes", "`waste` has no nodes to account for."),
    ("node capacity", "kube_node_status_capacity", "nodes", "What nodes reserve is unknown."),
)
_OWNERS = (
    ("replicaset", "kube_replicaset_owner", "Deployments and Rollouts"),
    ("job", "kube_job_owner", "CronJobs"),
    ("replicationcontroller", "kube_replicationcontroller_owner", "DeploymentConfigs"),
)


def _keep(collector: str) -> str:
    return (
        f"Have {collector} in kube-state-metrics' --resources (Helm: kube-state-metrics."
        "collectors), and take the metric off any deny-list, or add it to the keep-list."
    )


def check_state(survey: Survey, settings: StateSettings) -> Iterator[Finding]:
    core = survey.series(*_CORE, f"{ALLOCATABLE}_cpu_cores")
    yield _presence(survey, core)
    if not core:
        return
    for check, metric, collector, costs in _NEEDED:
        # Version 1 had the resource in the name.
        if survey.has(metric, f"{metric}_cpu_cores"):
            yield Finding(check, "ok", f"{metric} is there.")
        else:
            yield Finding(check, "missing", f"No {metric}.", costs, _keep(collector))
    yield from _owners(survey)
    yield from _copies(survey, core)
    yield _node_labels(survey)
    yield _team_labels(survey)
    yield _oom_reasons(survey)
    yield _extras(survey, settings)


def _of(series: list[Seen], prefix: str) -> list[Seen]:
    return [seen for seen in series if seen.labels["__name__"].startswith(prefix)]


def _presence(survey: Survey, core: list[Seen]) -> Finding:
    if not core:
        return Finding(
            "kube-state-metrics",
            "missing",
            f"No kube_pod_info, kube_pod_owner, {REQUESTS} or {ALLOCATABLE}.",
            "`waste` has no nodes or requests, OOM kills go unseen, and `recommend` guesses "
            "workloads from pod names.",
            "Install and scrape kube-state-metrics (Helm: kubeStateMetrics.enabled=true).",
        )
    of_pods, of_nodes = _of(core, "kube_pod_"), _of(core, "kube_node_")
    pods = {pod for pod in map(survey.pod, of_pods) if all(pod)}
    nodes = {survey.dialect.node(seen.labels) for seen in of_nodes} - {""}
    if (of_pods and not pods) or (of_nodes and not nodes):
        names = some_of((name for seen in core for name in seen.labels if name != "__name__"), 30)
        return Finding(
            "kube-state-metrics",
            "warning",
            f"Its series do not name pods or nodes in a known way. The labels are {names}.",
            "They are left out, so `waste` lacks requests or nodes.",
            "Name them with --namespace-label, --pod-label and --node-label.",
        )
    labels = spelling(survey, of_pods, ("namespace", "pod")), spelling(survey, of_nodes, ("node",))
    found = f"{plural(len(pods), 'pod')} and {plural(len(nodes), 'node')}"
    found += f", named by {', '.join(filter(None, labels))}."
    if "exported_" not in "".join(labels):
        return Finding("kube-state-metrics", "ok", found)
    return Finding(
        "kube-state-metrics",
        "note",
        found,
        "Nothing here: the scrape's own labels displaced the real ones, and that is undone.",
        "For other tools, set honor_labels: true (Helm: "
        "kube-state-metrics.prometheus.monitor.honorLabels=true).",
    )


def _owners(survey: Survey) -> Iterator[Finding]:
    pods = survey.series("kube_pod_owner", "kube_pod_info")
    kinds = {
        seen.labels.get(label, "").lower()
        for seen in pods
        for label in ("owner_kind", "created_by_kind")
    }
    absent = {}
    if not survey.has("kube_pod_owner"):
        absent["kube_pod_owner"] = "pods", "Workloads"
        kinds.add("replicaset")
    for kind, metric, parents in _OWNERS:
        if kind in kinds and not survey.has(metric):
            absent[metric] = f"{kind}s", parents
    for metric, (collector, parents) in absent.items():
        costs = f"{parents} may be guessed from names, and are then marked as guesses."
        yield Finding("owners", "missing", f"No {metric}.", costs, _keep(collector))
    if not absent:
        yield Finding("owners", "ok", "The owner metrics that these pods need are there.")


def _is_cost_tool(seen: Seen) -> bool:
    scrape = (seen.labels.get(name, "") for name in ("job", "service", "app", "instance"))
    return any(map(_COST_TOOL.search, scrape))


def _copies(survey: Survey, core: list[Seen]) -> Iterator[Finding]:
    def subject(seen: Seen) -> tuple[str, ...]:
        labels, metric = seen.labels, seen.labels["__name__"]
        said = (labels.get(name, "") for name in ("resource", "owner_kind", "owner_name"))
        if metric.startswith("kube_node_"):
            return metric, survey.dialect.node(labels), *said
        container = survey.dialect.container(labels) if metric.startswith(REQUESTS) else ""
        return metric, *survey.pod(seen), container, *said

    own = [seen for seen in core if not _is_cost_tool(seen) and subject(seen)[1]]
    if pairs := twins(own, subject):
        label, both = difference(pairs)
        yield Finding(
            "kube-state-metrics copies",
            "doubled",
            f"Scraped twice, as {both}: {len(pairs):,} series.",
            _COUNTED_ONCE,
            "None needed for an HA pair."
            if "replica" in label
            else "Drop one of the scrapes; often it is the prometheus.io/scrape annotation (Helm: "
            "kube-state-metrics.prometheusScrape=false).",
        )
    else:
        yield Finding("kube-state-metrics copies", "ok", "It is scraped once.")
    if own and (copies := list(filter(_is_cost_tool, core))):
        jobs = some_of(seen.labels.get("job", "no job") for seen in copies)
        yield Finding(
            "cost tool copies",
            "doubled",
            f"OpenCost or Kubecost ({jobs}) also exports "
            f"{some_of(seen.labels['__name__'] for seen in copies)}.",
            _COUNTED_ONCE,
            "Set EMIT_KSM_V1_METRICS=false on it (its Helm chart: "
            "opencost.metrics.kubeStateMetrics.emitKsmV1Metrics=false).",
        )


def _keys(survey: Survey, *metrics: str) -> set[str]:
    names = (name for seen in survey.series(*metrics) for name in seen.labels)
    return {name.removeprefix("label_") for name in names if name.startswith("label_")}


def _allow(keys: str) -> str:
    return (
        f"Start kube-state-metrics with --metric-labels-allowlist={keys} (Helm: "
        "kube-state-metrics.metricLabelsAllowlist). The past cannot be filled in."
    )


def _node_labels(survey: Survey) -> Finding:
    keys = _keys(survey, "kube_node_labels")
    if telling := list(filter(_GROUP_LABEL.search, keys)):
        return Finding("node labels", "ok", f"kube_node_labels has {some_of(telling)}.")
    return Finding(
        "node labels",
        "note" if keys else "missing",
        f"kube_node_labels has no node group or instance type, only {some_of(keys)}."
        if keys
        else "kube_node_labels carries no labels.",
        "`waste` infers node groups from node sizes, and cannot look prices up.",
        _allow("nodes=[*]"),
    )


def _team_labels(survey: Survey) -> Finding:
    keys = _keys(survey, "kube_pod_labels", "kube_namespace_labels")
    if "team" in keys:
        return Finding("team labels", "ok", "Pods or namespaces carry the label team.")
    costs = "Costs are split by namespace, and not by team."
    allow = _allow("pods=[team],namespaces=[team]")
    if keys:
        found = f"Pods and namespaces carry no label team, only {some_of(keys)}."
        return Finding(
            "team labels", "note", found, costs, f"Name yours with --team-label. {allow}"
        )
    found = "kube_pod_labels and kube_namespace_labels carry no labels."
    return Finding("team labels", "missing", found, costs, allow)


def _oom_reasons(survey: Survey) -> Finding:
    restarts = survey.series(_RESTARTS)
    absent = [] if restarts else [_RESTARTS]
    if not survey.has(_REASON):
        if restarts and not any(seen.last_value for seen in restarts):
            found = f"No container has restarted, so there is no {_REASON} yet."
            return Finding("OOM reasons", "ok", found)
        absent.append(_REASON)
    if not absent:
        return Finding("OOM reasons", "ok", "Restarts and their reasons are there.")
    costs = "OOM kills go unseen, so `recommend` may give too little memory."
    return Finding("OOM reasons", "missing", f"No {' or '.join(absent)}.", costs, _keep("pods"))


def _extras(survey: Survey, settings: StateSettings) -> Finding:
    """What a cluster may simply not have."""
    known = state_metrics.metrics(settings)
    wanted = {
        "HPAs": ("hpa", "max_replicas"),
        "PDBs": ("pdb", "pod_disruptions_allowed"),
        "quotas": ("quota", "amount"),
        "LimitRanges": ("limit_range", "amount"),
        "live VPA recommendations": ("vpa", "target"),
    }
    there = [
        name
        for name, fact in wanted.items()
        if survey.has(*(metric for metric, meaning in known.items() if meaning[:2] == fact))
    ]
    absent = [name for name in wanted if name not in there]
    if not absent:
        return Finding("other objects", "ok", f"Found {', '.join(there)}.")
    return Finding(
        "other objects",
        "note",
        (f"Found {', '.join(there)}. " if there else "") + f"No {', '.join(absent)}.",
        "Nothing if the cluster has none; otherwise results do not allow for them.",
        "`hindsight snapshot` reads them from the API server. If VPA's metrics have other names, "
        "give --vpa-metric-prefix.",
    )
