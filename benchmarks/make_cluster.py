"""Write a synthetic Kubernetes cluster's history as a Prometheus TSDB directory.

    python -m benchmarks.make_cluster OUT --workloads 150 --days 8 --end 2026-01-09T00:00:00Z
    prometheus --storage.tsdb.path=OUT/tsdb --storage.tsdb.retention.time=10y ...

OUT/tsdb          cAdvisor and kube-state-metrics series, labelled like kube-prometheus-stack's
OUT/truth.json    what went in, per workload container and for the whole cluster
OUT/objects.json  the Namespaces, Deployments and Pods alive at the end, as a Kubernetes List

The same options (including --end) give the same bytes.
"""

import argparse
import json
import math
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tsdb import DAY, HOUR, MIB, STALE_BITS, Floats, Ints, Labels, Series, TsdbWriter

Json = dict[str, Any]

UNITS = {"cpu": "core", "memory": "byte", "pods": "integer"}
PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
APPS = ("api", "web", "worker", "cart", "search", "billing", "auth", "feed", "gateway", "mailer")
STARTUP = 90_000  # A new pod is Pending this long, and the pod it replaces lives on until then.
KSM_TARGET = {
    "job": "kube-state-metrics",
    "endpoint": "http",
    "instance": "10.244.0.12:8080",
    "service": "kube-prometheus-stack-kube-state-metrics",
    "namespace": "monitoring",  # Series with a namespace or container of their own override these.
    "container": "kube-state-metrics",
}


@dataclass(frozen=True)
class Machine:
    instance_type: str
    capacity: dict[str, float]
    allocatable: dict[str, float]
    labels: Labels = field(default_factory=dict)


@dataclass
class Node:
    name: str
    ip: str
    zone: str
    born: int
    gone: int
    scrapes: Ints


@dataclass
class Container:
    name: str
    shape: str  # "steady", "diurnal" or "spiky"
    cores: float
    memory: float
    peak_hour: float
    requests: dict[str, float]  # Of the latest revision, as are the limits.
    limits: dict[str, float]
    core_seconds: float = 0.0
    seconds: float = 0.0
    max_memory: float = 0.0
    samples: int = 0
    restarts: int = 0
    history: list[Json] = field(default_factory=list)


@dataclass
class Pod:
    namespace: str
    app: str
    owner: str
    name: str
    uid: str
    node: Node
    born: int
    ready: int
    gone: int
    owner_kind: str = "ReplicaSet"


class Cluster:
    """Draws a history. `truth` and `objects` are complete once `series()` is exhausted."""

    machine = Machine(
        "m6i.4xlarge",
        {"cpu": 16.0, "memory": 65536.0 * MIB, "pods": 110.0},
        {"cpu": 15.89, "memory": 61440.0 * MIB, "pods": 110.0},
    )

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.rng = np.random.default_rng(options.seed)
        self._suffixes: set[str] = set()
        self.end: int = options.end
        self.start: int = self.end - round(options.days * DAY)
        self.interval: int = options.scrape_interval * 1000
        self.ksm_scrapes = self._scrapes()
        self.nodes: list[Node] = []
        self.placed = 0
        self.objects: list[Json] = []
        self.totals: dict[str, float] = defaultdict(float)
        self.truth: Json = {
            "start_ms": self.start,
            "end_ms": self.end,
            "seed": options.seed,
            "scrape_interval_s": options.scrape_interval,
            "cluster": self.totals,
            "containers": [],
        }

    def series(self) -> Iterator[Series]:
        workloads = [self._containers() for _ in range(self.options.workloads)]
        replicas: int = self.options.replicas
        demand = {r: sum(c.requests[r] for w in workloads for c in w) for r in ("cpu", "memory")}
        demand["pods"] = len(workloads)
        room = self.machine.allocatable
        count = math.ceil(max(replicas * demand[r] / room[r] for r in demand) / 0.65)
        self.nodes = [self._node(number, self.start) for number in range(count)]
        idle = self._node(count, (self.start + self.end) // 2)  # Joins half-way, stays empty.
        for node in (*self.nodes, idle):
            yield from self._node_series(node)
        for number, containers in enumerate(workloads):
            namespace = f"team-{number // len(APPS):02d}"
            if number % len(APPS) == 0:
                meta = {"name": namespace}
                self.objects.append({"apiVersion": "v1", "kind": "Namespace", "metadata": meta})
            yield from self._workload(namespace, APPS[number % len(APPS)], containers)

    def _scrapes(self) -> Ints:
        """One target's scrape times: a fixed offset, and now and then a few ms late."""
        offset = int(self.rng.integers(self.interval))
        times = np.arange(self.start + offset, self.end - 20, self.interval, dtype=np.int64)
        return times + self.rng.integers(3, 20, len(times)) * (self.rng.random(len(times)) < 0.02)

    def _suffix(self, length: int) -> str:
        """Never the same twice, as the API server would refuse a name that is taken."""
        suffix = "".join(self.rng.choice(list("bcdfghjklmnpqrstvwxz2456789"), length))
        while suffix in self._suffixes:
            suffix += "x"
        self._suffixes.add(suffix)
        return suffix

    def _node(self, number: int, born: int) -> Node:
        ip = f"10.0.{number // 200}.{10 + number % 200}"
        name = f"ip-{ip.replace('.', '-')}.ec2.internal"
        return Node(name, ip, f"us-east-1{'abc'[number % 3]}", born, self.end, self._scrapes())

    def _containers(self) -> list[Container]:
        rng = self.rng
        sizes = {"app": (0.12, 350 * MIB)}
        if rng.random() < self.options.sidecar_share:
            sizes["proxy"] = (0.02, 60 * MIB)
        containers = []
        for name, (typical_cores, typical_memory) in sizes.items():
            cores = min(typical_cores * rng.lognormal(0, 0.9), 1.5)
            memory = typical_memory * rng.lognormal(0, 0.7)
            requests = {
                "cpu": math.ceil(cores * rng.uniform(0.8, 5) * 20) / 20,
                "memory": float(math.ceil(memory * rng.uniform(1.1, 3) / 64 / MIB) * 64 * MIB),
            }
            limits = {"memory": 2 * requests["memory"]}
            if rng.random() < 0.5:
                limits["cpu"] = 4 * requests["cpu"]
            shape = str(rng.choice(["steady", "diurnal", "spiky"], p=[0.25, 0.5, 0.25]))
            peak_hour = rng.normal(14, 2)
            containers.append(Container(name, shape, cores, memory, peak_hour, requests, limits))
        return containers

    def _ksm(
        self, name: str, labels: Labels, steps: Iterable[tuple[int, float]], gone: int
    ) -> Iterator[Series]:
        """A step function of (since, value) pairs, closed by a staleness marker if it ends."""
        since, levels = zip(*steps, strict=False)
        low, high = np.searchsorted(self.ksm_scrapes, [since[0], gone])
        if low == high:
            return
        times = self.ksm_scrapes[low : high + 1]
        values = np.empty(len(times))
        for position, level in zip(np.searchsorted(times, since), levels, strict=False):
            values[position:] = level
        values.view(np.uint64)[high - low :] = STALE_BITS
        yield Series({"__name__": name, **KSM_TARGET, **labels}, times, values)

    def _node_series(self, node: Node) -> Iterator[Series]:
        machine, hours = self.machine, (node.gone - node.born) / HOUR
        self.totals["allocatable_core_hours"] += machine.allocatable["cpu"] * hours
        self.totals["allocatable_gib_hours"] += machine.allocatable["memory"] / 2**30 * hours
        info = {
            "internal_ip": node.ip,
            "kubelet_version": "v1.31.4",
            "container_runtime_version": "containerd://1.7.25",
            "provider_id": f"aws:///{node.zone}/i-{self.rng.bytes(8).hex()}",
        }
        tags = {
            "label_node_kubernetes_io_instance_type": machine.instance_type,
            "label_topology_kubernetes_io_region": node.zone[:-1],
            "label_topology_kubernetes_io_zone": node.zone,
            **machine.labels,
        }
        rows = [("info", info, 1.0), ("labels", tags, 1.0)]
        for name, amounts in (("capacity", machine.capacity), ("allocatable", machine.allocatable)):
            for resource, amount in amounts.items():
                rows.append((f"status_{name}", _resource(resource), amount))
        for name, extra, value in rows:
            labels = {"node": node.name, **extra}
            yield from self._ksm(f"kube_node_{name}", labels, [(node.born, value)], node.gone)

    def _events(self, per_day: float, start: int, end: int) -> list[int]:
        """Poisson event times, kept ten minutes clear of each other and of both ends."""
        slots = np.arange(start + 600_000, end - 600_000, 1_200_000)
        chosen = slots[self.rng.random(len(slots)) < per_day * 1_200_000 / DAY]
        return [int(slot + self.rng.integers(600_000)) for slot in chosen if slot < end - 1_200_000]

    def _workload(self, namespace: str, app: str, containers: list[Container]) -> Iterator[Series]:
        rollouts = self._events(self.options.rollouts_per_day, self.start, self.end)
        pods: list[Pod] = []
        for revision, (born, replaced) in enumerate(pairwise([self.start, *rollouts, self.end])):
            if revision and self.rng.random() < 0.3:
                factor, main = float(self.rng.choice([0.5, 1.5])), containers[0]
                main.requests["cpu"] = math.ceil(main.requests["cpu"] * factor * 100) / 100
                if "cpu" in main.limits:
                    main.limits["cpu"] = 4 * main.requests["cpu"]
            for container in containers:
                container.history.append({"since_ms": born, **container.requests})
            replicaset = f"{app}-{self._suffix(10)}"
            labels = {
                "namespace": namespace,
                "replicaset": replicaset,
                **owner_labels("Deployment", app),
            }
            yield from self._ksm("kube_replicaset_owner", labels, [(born, 1)], self.end)
            ready, gone = born + STARTUP * bool(revision), min(replaced + STARTUP, self.end)
            pods = []
            for _ in range(self.options.replicas):
                node = self.nodes[self.placed % len(self.nodes)]
                self.placed += 1
                name = f"{replicaset}-{self._suffix(5)}"
                uid = str(uuid.UUID(bytes=self.rng.bytes(16), version=4))
                pods.append(Pod(namespace, app, replicaset, name, uid, node, born, ready, gone))
                yield from self._pod(pods[-1], containers, revision)
        self.objects += _manifests(pods, containers, len(rollouts))
        self.truth["containers"] += [
            {
                "namespace": namespace,
                "workload": app,
                "container": c.name,
                "shape": c.shape,
                "requests": c.requests,
                "limits": c.limits,
                "requests_history": c.history,
                "mean_cpu_cores": c.core_seconds / c.seconds if c.seconds else None,
                "max_memory_bytes": c.max_memory,
                "samples_per_metric": c.samples,
                "restarts": c.restarts,
            }
            for c in containers
        ]

    def _pod(self, pod: Pod, containers: list[Container], revision: int) -> Iterator[Series]:
        def state(name: str, extra: Labels, *steps: tuple[int, float]) -> Iterator[Series]:
            labels = {"namespace": pod.namespace, "pod": pod.name, "uid": pod.uid, **extra}
            return self._ksm(f"kube_pod_{name}", labels, steps, pod.gone)

        node = pod.node
        info = {
            "node": node.name,
            "host_ip": node.ip,
            "pod_ip": f"10.244.{self.placed // 250 % 256}.{self.placed % 250 + 2}",
            "host_network": "false",
            "created_by_kind": pod.owner_kind,
            "created_by_name": pod.owner,
        }
        yield from state("info", info, (pod.born, 1))
        yield from state("owner", owner_labels(pod.owner_kind, pod.owner), (pod.born, 1))
        for phase in PHASES:
            steps = (pod.born, phase == "Pending"), (pod.ready, phase == "Running")
            yield from state("status_phase", {"phase": phase}, *steps)

        # cAdvisor stamps samples with its last housekeeping time, and leaves no staleness markers.
        scrapes = node.scrapes[(node.scrapes >= pod.ready + 15_000) & (node.scrapes < pod.gone)]
        slice_id = f"kubepods-burstable-pod{pod.uid.replace('-', '_')}.slice"
        cgroup = f"/kubepods.slice/kubepods-burstable.slice/{slice_id}"
        pod_cores, pod_memory = np.zeros(len(scrapes)), np.full(len(scrapes), 512.0 * 1024)
        hours = (pod.gone - pod.born) / HOUR
        for container in containers:
            own = {"container": container.name}
            self.totals["requested_core_hours"] += container.requests["cpu"] * hours
            self.totals["requested_gib_hours"] += container.requests["memory"] / 2**30 * hours
            for kind, amounts in (("requests", container.requests), ("limits", container.limits)):
                for resource, amount in amounts.items():
                    extra = {**own, "node": node.name, **_resource(resource)}
                    yield from state(f"container_resource_{kind}", extra, (pod.born, amount))
            restarts = self._events(0.03, pod.ready, pod.gone)
            container.restarts += len(restarts)
            counts = zip([pod.born, *restarts], range(len(restarts) + 1), strict=False)
            yield from state("container_status_restarts_total", own, *counts)

            cores, memory = self.usage(container, scrapes)
            pod_cores += cores
            pod_memory += memory
            cuts = np.searchsorted(scrapes, restarts).tolist()
            for low, high in pairwise([0, *cuts, len(scrapes)]):  # A restart is a new series.
                if low == high:
                    continue
                name = self.rng.bytes(32).hex()
                labels = {
                    **own,
                    "id": f"{cgroup}/cri-containerd-{name}.scope",
                    "image": _image(pod.app, container, revision),
                    "name": name,
                }
                run = slice(low, high)
                cpu, used = self._cadvisor(pod, labels, scrapes[run], cores[run], memory[run])
                container.core_seconds += float(cpu.values[-1] - cpu.values[0])
                container.seconds += float(cpu.times[-1] - cpu.times[0]) / 1000
                container.max_memory = max(container.max_memory, float(used.values.max()))
                container.samples += high - low
                yield from (cpu, used)
        if len(scrapes):
            yield from self._cadvisor(pod, {"id": cgroup}, scrapes, pod_cores, pod_memory)

    def usage(self, container: Container, times: Ints) -> tuple[Floats, Floats]:
        rng, count = self.rng, len(times)
        wave = np.cos(2 * np.pi * (times / HOUR - container.peak_hour) / 24)
        load = 1 + (0.6 if container.shape == "diurnal" else 0.05) * wave
        cores = container.cores * load * rng.lognormal(0, 0.15, count)
        if container.shape == "spiky":  # About six bursts a day, of 2 to 15 minutes.
            for start in np.flatnonzero(rng.random(count) < 6 * self.interval / DAY):
                length = max(1, int(rng.integers(120_000, 900_000)) // self.interval)
                cores[start : start + length] *= rng.uniform(3, 8)
        sawtooth = (times / HOUR + rng.random()) % 1
        memory = container.memory * (
            0.8 + 0.1 * load + 0.1 * sawtooth + rng.normal(0, 0.005, count)
        )
        limits = container.limits
        pages = np.minimum(memory, limits["memory"]) // 4096
        return np.minimum(cores, limits.get("cpu", self.machine.capacity["cpu"])), pages * 4096

    def _cadvisor(
        self, pod: Pod, extra: Labels, scrapes: Ints, cores: Floats, memory: Floats
    ) -> tuple[Series, Series]:
        times = scrapes - self.rng.integers(0, min(15_000, self.interval // 2), len(scrapes))
        seconds = np.diff(times, prepend=times[0] - 1000) / 1000
        labels = {
            "job": "kubelet",
            "metrics_path": "/metrics/cadvisor",
            "endpoint": "https-metrics",
            "service": "kube-prometheus-stack-kubelet",
            "instance": f"{pod.node.ip}:10250",
            "node": pod.node.name,
            "namespace": pod.namespace,
            "pod": pod.name,
            **extra,
        }
        cpu = {"__name__": "container_cpu_usage_seconds_total", "cpu": "total", **labels}
        return (
            Series(cpu, times, np.cumsum(cores * seconds).round(6)),
            Series({"__name__": "container_memory_working_set_bytes", **labels}, times, memory),
        )


def _resource(name: str) -> Labels:
    return {"resource": name, "unit": UNITS[name]}


def owner_labels(kind: str, name: str) -> Labels:
    return {"owner_kind": kind, "owner_name": name, "owner_is_controller": "true"}


def _image(app: str, container: Container, revision: int) -> str:
    name = f"{app}:1.{revision}.0" if container.name == "app" else "proxy:2.4.1"
    return f"registry.example.com/{name}"


def _quantities(amounts: dict[str, float]) -> Labels:
    return {
        resource: f"{round(amount * 1000)}m" if resource == "cpu" else f"{round(amount / MIB)}Mi"
        for resource, amount in amounts.items()
    }


def _manifests(pods: list[Pod], containers: list[Container], revision: int) -> Iterator[Json]:
    namespace, app = pods[0].namespace, pods[0].app
    labels = {"app.kubernetes.io/name": app}
    specs = [
        {
            "name": c.name,
            "image": _image(app, c, revision),
            "resources": {"requests": _quantities(c.requests), "limits": _quantities(c.limits)},
        }
        for c in containers
    ]
    yield {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": app, "namespace": namespace, "labels": labels},
        "spec": {
            "replicas": len(pods),
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": specs}},
        },
    }
    for pod in pods:
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": pod.name, "namespace": namespace, "labels": labels},
            "spec": {"nodeName": pod.node.name, "containers": specs},
        }


def _instant(text: str) -> int:
    if text.isdigit():
        return int(text) * 1000
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("out", type=Path, help="directory to write; must not hold a tsdb yet")
    add("--workloads", type=int, default=150, help="Deployments (%(default)s)")
    add("--replicas", type=int, default=2, help="pods per Deployment (%(default)s)")
    add("--sidecar-share", type=float, default=0.3, help="share with a sidecar (%(default)s)")
    add("--rollouts-per-day", type=float, default=0.2, help="per Deployment (%(default)s)")
    add("--days", type=float, default=8, help="length of the history (%(default)s)")
    add("--scrape-interval", type=int, default=60, help="seconds (%(default)s)")
    add("--end", type=_instant, default=str(int(time.time())), help="ISO 8601 or Unix s (now)")
    add("--block-hours", type=int, default=18, help="even; 18 is what 15d retention compacts to")
    add("--seed", type=int, default=0, help="(%(default)s)")
    options = parser.parse_args()
    if min(options.workloads, options.replicas, options.days, options.scrape_interval) <= 0:
        parser.error("--workloads, --replicas, --days and --scrape-interval must be positive")
    if options.block_hours <= 0 or options.block_hours % 2:
        parser.error("--block-hours must be positive and even")
    if (options.out / "tsdb").exists():
        parser.error(f"{options.out / 'tsdb'} already exists")
    return options


def main() -> None:
    options = parse_options()
    out: Path = options.out
    cluster, writer = Cluster(options), TsdbWriter(options.block_hours * HOUR)
    for series in cluster.series():
        writer.add(series)
    (out / "tsdb").mkdir(parents=True)
    writer.write(out / "tsdb")
    truth = {"series": writer.series, "samples": writer.samples, **cluster.truth}
    (out / "truth.json").write_text(json.dumps(truth, indent=1))
    objects = {"apiVersion": "v1", "kind": "List", "items": cluster.objects}
    (out / "objects.json").write_text(json.dumps(objects, indent=1))
    print(f"{writer.series} series, {writer.samples} samples, {len(writer.blocks)} blocks in {out}")


if __name__ == "__main__":
    main()
