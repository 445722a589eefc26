"""cAdvisor's series: whether they are there, once, for every node, and how they are labelled."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from statistics import median

from hindsight.analysis.units import format_duration, plural
from hindsight.jobs.doctor.finding import Finding
from hindsight.jobs.doctor.survey import Seen, Survey, difference, twins
from hindsight.jobs.phrases import some_of
from hindsight.jobs.pull.usage.series import WORKING_SET, identify

CPU = "container_cpu_usage_seconds_total"
_SCRAPE = "Scrape the kubelets' /metrics/cadvisor (Helm: kubelet.serviceMonitor.cAdvisor=true)."
_KEEP = "Do not drop it when scraping (Helm: kubelet.serviceMonitor.cAdvisorMetricRelabelings)."
_NO_USAGE = (
    "`recommend` and `explain` have nothing to work on, and `waste` cannot tell idle from used."
)
# The chart's own default for the path has been wrong since Kubernetes 1.18.
_SCRAPE_RESOURCE = (
    "/metrics/resource too (Helm: kubelet.serviceMonitor.resource=true and "
    "kubelet.serviceMonitor.resourcePath=/metrics/resource)"
)
_NAME_LABELS = "Name them with --namespace-label, --pod-label and --container-label."
_EXTRAS = (
    (
        "throttling",
        ("container_cpu_cfs_periods_total", "container_cpu_cfs_throttled_periods_total"),
        "A container that its CPU limit holds back looks content. Those with no limit have none.",
    ),
    ("RSS", ("container_memory_rss",), "Page cache cannot be told from memory that is needed."),
    (
        "child OOM kills",
        ("container_oom_events_total",),
        "A worker that is killed while its container lives goes unseen.",
    ),
)


def check_usage(survey: Survey) -> Iterator[Finding]:
    everything = survey.series(WORKING_SET)
    real = [
        everything[identity.position]
        for identity in identify([seen.labels for seen in everything], survey.dialect)
    ]
    yield _cadvisor(survey, everything)
    if not everything:
        return
    yield _container_labels(survey, everything, real)
    if not real:
        return
    yield from _scrape_interval(real)
    yield _copies(survey, real)
    yield from _nodes_without_usage(survey, everything, real)
    for check, metrics, costs in _EXTRAS:
        if absent := [metric for metric in metrics if not survey.has(metric)]:
            yield Finding(check, "missing", f"No {' or '.join(absent)}.", costs, _KEEP)
        else:
            yield Finding(check, "ok", f"{metrics[-1]} is there.")


def _cadvisor(survey: Survey, everything: list[Seen]) -> Finding:
    has_cpu = survey.has(CPU)
    if everything and has_cpu:
        return Finding(
            "cAdvisor", "ok", f"CPU and memory are there, in {len(everything):,} series."
        )
    if not everything and not has_cpu:
        return Finding("cAdvisor", "missing", f"No {CPU} or {WORKING_SET}.", _NO_USAGE, _SCRAPE)
    resource, metric = ("memory", WORKING_SET) if has_cpu else ("CPU", CPU)
    costs = f"`recommend` has no {resource} figures, and `waste` counts {resource} as unmeasured."
    return Finding("cAdvisor", "missing", f"No {metric}.", costs, _KEEP)


def _container(survey: Survey, seen: Seen) -> tuple[str, str, str]:
    return *survey.pod(seen), survey.dialect.container(seen.labels)


def spelling(survey: Survey, series: list[Seen], parts: tuple[str, ...]) -> str:
    """The labels in which the dialect finds these parts, such as `namespace, pod_name`."""
    used = (
        next((name for name in survey.dialect.spellings[part] if name in seen.labels), None)
        for part in parts
        for seen in series
    )
    return ", ".join(filter(None, dict.fromkeys(used)))


def _container_labels(survey: Survey, everything: list[Seen], real: list[Seen]) -> Finding:
    if real:
        containers = plural(len({_container(survey, seen) for seen in real}), "container")
        pods = plural(len({survey.pod(seen) for seen in real}), "pod")
        labels = spelling(survey, real, ("namespace", "pod", "container"))
        return Finding("container labels", "ok", f"{containers} in {pods}, named by {labels}.")
    names = some_of((name for seen in everything for name in seen.labels if name != "__name__"), 30)
    if not any(all(survey.pod(seen)) for seen in everything):
        found = f"No series names its namespace and pod in a known way. The labels are {names}."
        return Finding("container labels", "missing", found, _NO_USAGE, _NAME_LABELS)
    return Finding(
        "container labels",
        "missing",
        f"Series name pods but no container, as under cri-dockerd. The labels are {names}.",
        _NO_USAGE,
        f"Scrape {_SCRAPE_RESOURCE}, or give --container-label.",
    )


def _scrape_interval(real: list[Seen]) -> Iterator[Finding]:
    steps = [seen.step_ms for seen in real if seen.step_ms]
    fix = "Scrape at least once a minute (Helm: kubelet.serviceMonitor.cAdvisorInterval=30s)."
    if not steps:
        costs = "CPU cannot be computed until a series has two samples within five minutes."
        yield Finding("scrape interval", "warning", "Unknown: one sample a series.", costs, fix)
        return
    interval = timedelta(milliseconds=median(steps))
    shown = (
        f"{interval.total_seconds():.0f}s" if interval.seconds < 120 else format_duration(interval)
    )
    if interval <= timedelta(seconds=70):
        yield Finding("scrape interval", "ok", f"{shown}.")
    else:
        costs = "Short memory peaks are missed, and fewer samples widen the bounds of `recommend`."
        yield Finding("scrape interval", "warning", f"{shown}.", costs, fix)


def _copies(survey: Survey, real: list[Seen]) -> Finding:
    def cgroup(seen: Seen) -> str:
        return seen.labels.get("id") or seen.labels.get("name", "")

    # Two cgroups side by side are a container's old and new run, and no copies.
    pairs = [
        (one, other)
        for one, other in twins(real, lambda seen: _container(survey, seen))
        if cgroup(one) == cgroup(other) or not (cgroup(one) and cgroup(other))
    ]
    if not pairs:
        return Finding("kubelet copies", "ok", "Each container is scraped once.")
    label, both = difference(pairs)
    count = len({_container(survey, one) for one, _ in pairs})
    found = f"Scraped twice, as {both}: {plural(count, 'container')}."
    costs = "Nothing here: duplicates are counted once. A plain sum() over them is doubled."
    if "replica" in label:
        return Finding("kubelet copies", "doubled", found, costs, "None needed for an HA pair.")
    fix = (
        "Delete the spare kubelet Service or scrape job (kubectl -n kube-system get service -l "
        "k8s-app=kubelet)."
    )
    if any(cgroup(one) != cgroup(other) for one, other in pairs):
        fix = "Stop scraping /metrics/resource (Helm: kubelet.serviceMonitor.resource=false)."
    return Finding("kubelet copies", "doubled", found, costs, fix)


def _nodes_without_usage(
    survey: Survey, everything: list[Seen], real: list[Seen]
) -> Iterator[Finding]:
    phases = survey.series("kube_pod_status_phase")
    running = {
        survey.pod(seen)
        for seen in phases
        if seen.labels.get("phase", "").lower() == "running" and seen.last_value == 1
    }
    pods_by_node = defaultdict(set)
    for seen in survey.series("kube_pod_info", "kube_pod_container_resource_requests"):
        if (node := survey.dialect.node(seen.labels)) and (
            not phases or survey.pod(seen) in running
        ):
            pods_by_node[node].add(survey.pod(seen))
    if not pods_by_node:
        return
    measured, scraped = ({survey.pod(seen) for seen in series} for series in (real, everything))
    silent = [node for node, pods in pods_by_node.items() if not pods & measured]
    if not silent:
        yield Finding("node usage", "ok", f"Every node with pods has some: {len(pods_by_node):,}.")
        return
    found = f"No container usage on {len(silent):,} of {len(pods_by_node):,}: {some_of(silent)}."
    fix = "Check these kubelets under Status > Targets. Windows and virtual nodes have no cAdvisor."
    if unlabelled := [node for node in silent if pods_by_node[node] & scraped]:
        found += f" On {some_of(unlabelled)} the series name no container, as under cri-dockerd."
        fix += f" Where only the label is missing, scrape {_SCRAPE_RESOURCE}."
    costs = "Their pods get no recommendation, and `waste` counts their requests as unmeasured."
    yield Finding("node usage", "missing", found, costs, fix)
