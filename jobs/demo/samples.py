"""What the synthetic containers use, minute by minute, and when they are OOM-killed."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.analysis.units import MIB, MINUTE_US, to_micros
from hindsight.jobs.demo.catalogue import MONITORING_GAP, START, Container, Minutes, traffic
from hindsight.jobs.demo.simulation import Pod

_STARTUP_MINUTES = 4
_LEAK_MINUTES = 310
_PAGE = 4096


def oom_minutes(pod: Pod, container: Container) -> range:
    if container.leaks_from is None or pod.start < container.leaks_from:
        return range(0)
    return range(pod.start + _LEAK_MINUTES, pod.end, _LEAK_MINUTES)


def _wander(random: np.random.Generator, minutes: Minutes, period: int) -> NDArray[np.float64]:
    """Noise around zero that changes course about once a period."""
    knots = np.arange(minutes[0], minutes[-1] + 2 * period, period)
    return np.asarray(np.interp(minutes, knots, random.standard_normal(len(knots))))


def _millicores(
    random: np.random.Generator, pod: Pod, container: Container, minutes: Minutes
) -> NDArray[np.float64]:
    level = container.cpu * (1 - container.swing + container.swing * traffic(minutes))
    noise = 0.07 * random.standard_normal(len(minutes)) + 0.06 * _wander(random, minutes, 90)
    used = level * np.exp(noise)
    if container.startup_cpu and pod.start > 0:
        used[:_STARTUP_MINUTES] = container.startup_cpu
    return used


def _mebibytes(
    random: np.random.Generator, pod: Pod, container: Container, minutes: Minutes
) -> NDArray[np.float64]:
    age = minutes - pod.start
    if oom_minutes(pod, container):
        leaked = age % _LEAK_MINUTES / _LEAK_MINUTES
        return container.memory + (container.memory_request - container.memory) * leaked
    warmth = 1 - 0.25 * np.exp(-age / 8) if pod.start > 0 else 1
    level = 0.93 + 0.07 * traffic(minutes) + 0.015 * _wander(random, minutes, 240)
    return np.asarray(container.memory * warmth * level)


def running_containers(pods: Sequence[Pod]) -> Iterator[tuple[Pod, Container]]:
    return ((pod, container) for pod in pods if pod.node for container in pod.workload.containers)


def usage_rows(pods: Sequence[Pod], seed: int) -> pa.Table:
    """The columns of `usage`. Requests and workloads come from the pods' own records."""
    random = np.random.default_rng(seed)
    series = list(running_containers(pods))
    parts = []
    for index, (pod, container) in enumerate(series):
        minutes = np.arange(pod.start, pod.end)
        seen = (minutes < MONITORING_GAP.start) | (minutes >= MONITORING_GAP.stop)
        cpu = _millicores(random, pod, container, minutes)
        memory = _mebibytes(random, pod, container, minutes)
        parts.append((np.full(seen.sum(), index), minutes[seen], cpu[seen], memory[seen]))
    indexes, minutes, cpu, memory = (np.concatenate(column) for column in zip(*parts, strict=True))

    def names(values: list[str]) -> pa.Array:
        return pa.array(values).dictionary_encode().take(indexes)

    return pa.table(
        {
            "timestamp": pa.array(
                to_micros(START) + minutes * MINUTE_US, pa.timestamp("us", "UTC")
            ),
            "namespace": names([pod.workload.namespace for pod, _ in series]),
            "workload_kind": pa.nulls(len(indexes), pa.string()),
            "workload": pa.nulls(len(indexes), pa.string()),
            "pod": names([pod.name for pod, _ in series]),
            "container": names([container.name for _, container in series]),
            "cpu_cores": np.round(cpu / 1000, 4),
            "memory_bytes": (memory * MIB // _PAGE).astype(np.int64) * _PAGE,
            "cpu_request_cores": pa.nulls(len(indexes), pa.float64()),
            "memory_request_bytes": pa.nulls(len(indexes), pa.int64()),
        }
    )
