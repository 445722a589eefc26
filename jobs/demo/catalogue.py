"""What the synthetic cluster runs, and on what. Every name and number here is made up.

Time is in minutes since START, CPU in millicores and memory in MiB.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

START = datetime(2026, 1, 5, tzinfo=UTC)  # A Monday.
TICK = 5  # Controllers act this often.
HOUR = 60
DAY = 24 * HOUR
END = 14 * DAY
MONITORING_GAP = range(8 * DAY + 2 * HOUR, 8 * DAY + 5 * HOUR)

Minutes = NDArray[np.int64]
Replicas = Callable[[Minutes], NDArray[np.int64]]


@dataclass(frozen=True)
class Machine:
    instance_type: str | None
    cores: int
    memory: int
    allocatable_cpu: int
    allocatable_memory: int
    gpus: int = 0
    max_pods: int = 58


@dataclass(frozen=True)
class NodeGroup:
    name: str
    machines: tuple[Machine, ...]  # New nodes take these, and the zones, in turn.
    zones: tuple[str, ...] = ("us-east-1a",)
    tainted: bool = True
    runs_daemons: bool = True


GENERAL = NodeGroup(
    "general",
    (
        Machine("m6i.2xlarge", 8, 31_550, 7910, 29_317),
        Machine("m6i.2xlarge", 8, 31_550, 7910, 29_317),
        Machine("m5.xlarge", 4, 15_640, 3920, 14_162),
    ),
    zones=("us-east-1a", "us-east-1b", "us-east-1c", "us-east-1b"),
    tainted=False,
)
DATABASES = NodeGroup("databases", (Machine("r6i.2xlarge", 8, 63_270, 7910, 59_568),))
BATCH = NodeGroup("batch", (Machine("c6i.2xlarge", 8, 15_640, 7910, 14_162),))
GPU = NodeGroup("gpu", (Machine("g4dn.xlarge", 4, 15_640, 3920, 14_481, gpus=1, max_pods=29),))
FARGATE = NodeGroup("fargate", (Machine(None, 2, 3880, 2000, 3780, 0, 1),), runs_daemons=False)
NODE_GROUPS = (GENERAL, DATABASES, BATCH, GPU, FARGATE)


@dataclass(frozen=True)
class Container:
    name: str
    cpu_request: int
    memory_request: int
    cpu: int  # What it uses at the busiest hour.
    memory: int
    swing: float = 0.6  # The share of its CPU that follows the traffic.
    role: str = "app"
    startup_cpu: int = 0
    leaks_from: int | None = None  # Pods that start later leak until they reach their request.


def traffic(minutes: Minutes) -> NDArray[np.float64]:
    """From 0 to 1: highest on weekday afternoons."""
    daily = 0.5 - 0.5 * np.cos(2 * np.pi * (minutes - 3 * HOUR) / DAY)
    return np.where(minutes // DAY % 7 >= 5, 0.6, 1.0) * daily


def fixed(count: int, start: int = 0, end: int = END) -> Replicas:
    return lambda minutes: count * ((start <= minutes) & (minutes < end)).astype(np.int64)


def scaled(least: int, most: int) -> Replicas:
    return lambda minutes: least + np.rint((most - least) * traffic(minutes)).astype(np.int64)


def flapping(least: int, most: int) -> Replicas:
    """An HPA whose target sits at the daytime load, so that it never settles."""
    return lambda minutes: np.where((traffic(minutes) > 0.5) & (minutes % 40 < 20), most, least)


def cron(count: int, every: int, at: int, lasts: int) -> Replicas:
    return lambda minutes: count * ((minutes - at) % every < lasts).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Workload:
    namespace: str
    name: str
    replicas: Replicas
    containers: tuple[Container, ...]
    kind: str = "Deployment"
    group: NodeGroup = GENERAL
    rollouts: tuple[int, ...] = ()
    gpus: int = 0
    pinned: bool = False  # The autoscaler may not evict it.
    starts_alone: bool = False  # It is all that is left on a node which was once full.

    @cached_property
    def cpu_request(self) -> int:
        return sum(container.cpu_request for container in self.containers)

    @cached_property
    def memory_request(self) -> int:
        return sum(container.memory_request for container in self.containers)


def _days(*days: int) -> tuple[int, ...]:
    return tuple(day * DAY + 10 * HOUR + 25 * day for day in days)


TEAMS = {
    "shop": "storefront",
    "search": "discovery",
    "payments": "payments",
    "media": "storefront",
    "analytics": "data",
    "ml": "data",
    "monitoring": "platform",
    "kube-system": "platform",
    "sandbox": None,
}

_ENVOY = Container("envoy", 100, 128, 45, 70, role="sidecar")

# fmt: off
DAEMON_SETS = (
    Workload("monitoring", "node-exporter", fixed(1),
             (Container("node-exporter", 100, 180, 12, 28, swing=0.1),), "DaemonSet"),
    Workload("monitoring", "fluent-bit", fixed(1),
             (Container("fluent-bit", 200, 256, 70, 150),), "DaemonSet"),
)

FLAPPING = Workload("search", "search-api", flapping(2, 6),
                    (Container("api", 1000, 1024, 690, 640, swing=0.2),))

WORKLOADS = (
    # Over-sized.
    Workload("shop", "storefront", scaled(3, 8),
             (Container("web", 2000, 4096, 520, 1150, swing=0.3), _ENVOY), rollouts=_days(1, 8)),
    Workload("shop", "catalog", fixed(4),
             (Container("api", 1500, 6144, 330, 1400),), rollouts=_days(3, 10)),
    Workload("search", "elasticsearch", fixed(3),
             (Container("elasticsearch", 3000, 24_576, 1250, 13_800),), "StatefulSet", DATABASES),
    # Sized for a start-up spike.
    Workload("shop", "pricing-engine", fixed(3),
             (Container("jvm", 2000, 3072, 190, 2350, startup_cpu=1900),),
             rollouts=_days(0, 2, 4, 7, 9, 11)),
    # Under-sized.
    Workload("payments", "checkout", fixed(4),
             (Container("api", 250, 512, 720, 830), _ENVOY), rollouts=_days(2, 9)),
    Workload("search", "indexer", fixed(2), (Container("worker", 500, 1024, 940, 2300),)),
    # An OOM loop, since its last rollout.
    Workload("media", "image-resizer", fixed(2),
             (Container("resizer", 500, 1024, 380, 420, leaks_from=_days(10)[0]),),
             rollouts=_days(10)),
    FLAPPING,
    # About right.
    Workload("shop", "cart", scaled(2, 4), (Container("api", 500, 768, 410, 610, swing=0.3),)),
    Workload("payments", "fraud-check", fixed(2), (Container("scorer", 750, 1536, 620, 1240),)),
    Workload("payments", "postgres", fixed(2),
             (Container("postgres", 2000, 16_384, 1500, 13_100),), "StatefulSet", DATABASES),
    Workload("shop", "redis", fixed(2),
             (Container("redis", 250, 2048, 170, 1650),), "StatefulSet", DATABASES),
    Workload("monitoring", "prometheus", fixed(1),
             (Container("prometheus", 1000, 8192, 760, 6500, swing=0.15),), "StatefulSet"),
    Workload("monitoring", "grafana", fixed(1), (Container("grafana", 250, 512, 60, 260),)),
    Workload("kube-system", "coredns", fixed(2), (Container("coredns", 100, 256, 55, 48),)),
    Workload("kube-system", "cluster-autoscaler", fixed(1),
             (Container("cluster-autoscaler", 100, 600, 30, 310, swing=0.1),), group=FARGATE),
    Workload("ml", "recommender", scaled(1, 2),
             (Container("triton", 2000, 10_240, 1350, 8100, swing=0.3),), group=GPU, gpus=1),
    # Too young to judge.
    Workload("shop", "gift-cards", fixed(3, start=END - 40),
             (Container("api", 1000, 2048, 140, 380),)),
    # CronJobs.
    Workload("analytics", "nightly-etl", cron(4, DAY, HOUR, 150),
             (Container("spark", 3500, 6144, 3000, 4700, swing=0),), "CronJob", BATCH),
    Workload("analytics", "sales-rollup", cron(1, HOUR, 5, 10),
             (Container("rollup", 1000, 2048, 780, 900, swing=0),), "CronJob"),
    # Each holds an under-used node: one by its PDB, and one by having no controller.
    Workload("payments", "legacy-ledger", fixed(1),
             (Container("mysql", 500, 4096, 90, 3000),), "StatefulSet", DATABASES,
             pinned=True, starts_alone=True),
    Workload("sandbox", "debug-shell", fixed(1, start=2 * DAY + 2 * HOUR),
             (Container("shell", 250, 512, 2, 24, swing=0),), "Pod", BATCH, pinned=True),
    # Fits the 16 GiB that the cloud's template promises, and no real node of its group.
    Workload("analytics", "backfill", fixed(1, start=9 * DAY + 9 * HOUR, end=9 * DAY + 17 * HOUR),
             (Container("spark", 4000, 15_000, 3500, 12_000),), "Job", BATCH),
)
# fmt: on
