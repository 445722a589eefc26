"""Series as kube-state-metrics exports them. All times are seconds after START."""

from contextlib import contextmanager

from support.cli import Hindsight
from support.prometheus import START, T0, running_prometheus, series, write_blocks

MIB = 2**20
GIB = 2**30
HOUR = 3600
PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
TARGET = {"job": "kube-state-metrics", "instance": "10.0.0.9:8080"}

# The start and end of a stretch, for a SELECT list.
SPAN = f"epoch(start_time) - {T0}, epoch(end_time) - {T0}"
WHEN = f"epoch(timestamp) - {T0}"


def steps(*changes):
    """steps(0, 1.0, 600, 2.0) is 1.0 from 0 on, and 2.0 from 600 on. None is no sample."""
    pairs = list(zip(changes[::2], changes[1::2], strict=True))
    return lambda t: next((value for since, value in reversed(pairs) if since <= t), None)


class Exported:
    """One object. Each method adds series, and returns the object."""

    def __init__(self, prefix, *, start=0, end=HOUR, step=60, **labels):
        self.prefix, self.series = prefix, []
        self.common = {"start": start, "end": end, "step": step, **TARGET, **labels}

    def add(self, metric, values=1, **labels):
        self.series.append(series(self.prefix + metric, values, **self.common | labels))
        return self

    def times(self, **moments):
        """Each is exported from the first scrape after it."""
        for metric, moment in moments.items():
            self.add(metric, steps(moment, T0 + moment))
        return self

    def __iter__(self):
        return iter(self.series)


class Pod(Exported):
    def __init__(self, namespace, pod="web-1", *, node="n1", **more):
        identity = {"namespace": namespace, "pod": pod, "uid": f"{namespace}-{pod}"}
        super().__init__("kube_pod_", **identity | more)
        self.node = node

    def info(self, **labels):
        return self.add("info", **{"node": self.node} | labels)

    def owner(self, kind="", name="", **labels):
        return self.add("owner", owner_kind=kind, owner_name=name, **labels)

    def phases(self, *changes):
        current = steps(*changes)
        for phase in PHASES:
            self.add("status_phase", lambda t, p=phase: int(current(t) == p), phase=phase)
        return self

    def requests(self, container="app", *, metric="container_resource_requests", **amounts):
        for resource, amount in amounts.items():
            self.add(metric, amount, container=container, node=self.node, resource=resource)
        return self

    def running(self, cpu=0.5, memory=GIB):
        return self.info().owner().phases(0, "Running").requests(cpu=cpu, memory=memory)

    def restarts(self, counts, container="app"):
        return self.add("container_status_restarts_total", counts, container=container)

    def last_reason(self, values, reason="OOMKilled", container="app"):
        metric = "container_status_last_terminated_reason"
        return self.add(metric, values, reason=reason, container=container)


class Node(Exported):
    def __init__(self, node, **more):
        target = {"namespace": "monitoring", "pod": "ksm-0", "container": "kube-state-metrics"}
        super().__init__("kube_node_", **target | {"node": node} | more)

    def sized(self, cpu=4, memory=16 * GIB):
        for metric, share in (("status_capacity", 1), ("status_allocatable", 0.75)):
            self.add(metric, cpu * share, resource="cpu", unit="core")
            self.add(metric, memory * share, resource="memory", unit="byte")
        return self.add("status_allocatable", 110, resource="pods", unit="integer")


def without(all_series, start, end):
    """The same series with no scrape from `start` up to `end`."""
    return [
        one._replace(samples=[s for s in one.samples if not start <= s[0] - T0 < end])
        for one in all_series
    ]


class Pulled:
    """A database that is filled from one server."""

    def __init__(self, url, db):
        self.url, self.db, self.warnings = url, db, ""

    def pull(self, start=0, end=HOUR, *options):
        window = ("--start", START if start == 0 else T0 + start, "--end", T0 + end)
        command = ("pull", "--prometheus", self.url, *window, "--db", self.db, *options)
        self.warnings = Hindsight()(*command).stderr
        return self

    def query(self, statement):
        return Hindsight().query(statement, self.db)

    def rows(self, table, namespace, columns):
        return self.query(
            f"SELECT {columns} FROM {table} WHERE namespace = '{namespace}' ORDER BY ALL"
        )


@contextmanager
def served(all_series, folder, *, start=0, end=HOUR):
    """Serve the series beside a container's usage, without which a pull counts as short."""
    usage = {"namespace": "usage", "pod": "beside", "container": "app", "id": "/a"}
    beside = [
        series("container_cpu_usage_seconds_total", float, start=start, end=end, **usage),
        series("container_memory_working_set_bytes", MIB, start=start, end=end, **usage),
    ]
    write_blocks([*all_series, *beside], folder)
    with running_prometheus(folder) as server:
        yield Pulled(server.url, folder / "hindsight.duckdb")
