"""VPA's recommender, plain and slow: one event at a time, in one sorted list, with no short cuts.

It shares nothing with the product but `exp2`, and takes its buckets from the real VPA's table.
Times are microseconds; a sample is (time, workload, pod, container, millicores, bytes), where an
amount may be None; an OOM kill is (time, workload, pod, container, request).
"""

import csv
import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

from hindsight.analysis.vpa.histogram import exp2
from support.outside import ROOT

CONFORMANCE = ROOT / "tests/jobs/recommend/conformance"
HOUR = 3_600_000_000
DAY = 24 * HOUR
YEAR_ONE = -62_135_596_800_000_000
EPSILON = 1e-4

_ROWS = list(csv.DictReader((CONFORMANCE / "buckets.csv").read_text().splitlines()))
FIRSTS, ENDS = (
    {
        name: [int(row[column]) for row in _ROWS if row["resource"] == name]
        for name in ("cpu", "memory")
    }
    for column in ("first_amount", "percentile_amount")
)


@dataclass
class Config:
    cpu_half_life: int = DAY
    memory_half_life: int = DAY
    interval: int = DAY
    count: int = 8


class Histogram:
    def __init__(self, resource, half_life):
        self.resource, self.half_life = resource, half_life
        self.weights, self.total = [0.0] * 176, 0.0
        self.low, self.high, self.reference = 175, 0, YEAR_ONE

    def narrow(self):
        while self.low < 175 and self.weights[self.low] < EPSILON:
            self.low += 1
        while self.high > 0 and self.weights[self.high] < EPSILON:
            self.high -= 1

    def shift(self, time):
        whole, rest = divmod(time - YEAR_ONE, self.half_life)
        reference = YEAR_ONE + (whole + (2 * rest >= self.half_life)) * self.half_life
        factor = math.ldexp(1, (self.reference - reference) // self.half_life)
        for bucket in range(self.low, self.high + 1):
            self.weights[bucket] *= factor
        self.total *= factor
        self.narrow()
        self.reference = reference

    def locate(self, amount, time):
        if time > self.reference + 100 * self.half_life:
            self.shift(time)
        bucket = bisect_right(FIRSTS[self.resource], amount) - 1
        return bucket, exp2((time - self.reference) / self.half_life)

    def add(self, amount, weight, time):
        bucket, factor = self.locate(amount, time)
        self.weights[bucket] += weight * factor
        self.total += weight * factor
        if self.weights[bucket] >= EPSILON:
            self.low, self.high = min(self.low, bucket), max(self.high, bucket)

    def subtract(self, amount, time):
        bucket, factor = self.locate(amount, time)
        self.weights[bucket], self.total = (
            value - factor if value - factor >= EPSILON else 0.0
            for value in (self.weights[bucket], self.total)
        )
        self.narrow()

    def merge(self, other):
        if self.reference != other.reference:
            older, newer = sorted((self, other), key=lambda histogram: histogram.reference)
            older.shift(newer.reference)
        for bucket in range(other.low, other.high + 1):
            self.weights[bucket] += other.weights[bucket]
        self.total += other.total
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)

    def percentile(self, fraction):
        if self.weights[self.low] < EPSILON:
            return 0
        bucket, reached = self.low, 0.0
        while bucket < self.high:
            reached += self.weights[bucket]
            if reached >= fraction * self.total:
                break
            bucket += 1
        return ENDS[self.resource][bucket]


class Aggregate:
    def __init__(self, config):
        self.cpu = Histogram("cpu", config.cpu_half_life)
        self.memory = Histogram("memory", config.memory_half_life)
        self.cpu_times, self.last_event = [], None


class Window:
    """The memory window of one pod's container."""

    def __init__(self):
        self.end, self.peak, self.oom_peak = None, 0, 0

    def take(self, histogram, time, value, is_oom, interval):
        if is_oom:
            used = max(value, self.peak)
            value = max(used + 100 * 2**20, int(used * 1.2))
        self.end = time if self.end is None else self.end
        if time >= self.end:
            while time >= self.end:
                self.end += interval
            self.peak = self.oom_peak = 0
        elif 0 < max(self.peak, self.oom_peak) < value:
            histogram.subtract(max(self.peak, self.oom_peak), self.end)
        else:
            return
        histogram.add(value, 1.0, self.end)
        setattr(self, "oom_peak" if is_oom else "peak", value)


def label_set(workload, pod):
    return {"StatefulSet": pod, "DaemonSet": ""}.get(workload[1], pod.rpartition("-")[0])


def recommend(samples, ooms, config, now):
    """{(namespace, kind, name, container, resource): (lower bound, target, upper bound)}."""
    events = [
        (t, False, w[0], pod, name, w, cpu, memory) for t, w, pod, name, cpu, memory in samples
    ]
    events += [(t, True, w[0], pod, name, w, None, request) for t, w, pod, name, request in ooms]
    events = sorted(event for event in events if event[0] <= now)
    aggregates, windows, first_pods = {}, defaultdict(Window), {}
    hour = events[0][0] // HOUR * HOUR if events else now

    def collect_garbage(before):
        nonlocal hour
        while hour < before:
            for key, state in list(aggregates.items()):
                last = state.cpu_times[-1] if state.cpu_times else state.last_event
                if hour - last >= config.interval * config.count:
                    del aggregates[key]
            hour += HOUR

    for time, is_oom, _, pod, name, workload, cpu, memory in events:
        collect_garbage(time)
        key = workload, name, label_set(workload, pod)
        first_pods[key] = min(first_pods.get(key, pod), pod)
        state = aggregates[key] = aggregates.get(key) or Aggregate(config)
        state.last_event = time
        if cpu is not None:
            state.cpu.add(cpu, 0.1, time)
            state.cpu_times.append(time)
        if memory is not None:
            windows[workload, pod, name].take(state.memory, time, memory, is_oom, config.interval)
    collect_garbage(now + 1)

    merged = defaultdict(lambda: Aggregate(config))
    for key in sorted(aggregates, key=first_pods.get):  # VPA's own order is random.
        merged[key[:2]].cpu.merge(aggregates[key].cpu)
        merged[key[:2]].memory.merge(aggregates[key].memory)
        merged[key[:2]].cpu_times += aggregates[key].cpu_times
    return {
        (*workload, name, resource): figures(
            state, resource, sum(other == workload for other, _ in merged)
        )
        for (workload, name), state in merged.items()
        for resource in ("cpu", "memory")
    }


def figures(state, resource, containers):
    times = state.cpu_times
    confidence = min((max(times) - min(times)) / DAY, len(times) / 1440) if times else 0
    bases = [getattr(state, resource).percentile(fraction) for fraction in (0.5, 0.9, 0.95)]
    lower, target, upper = (base + int(base * 0.15) for base in bases)
    if confidence:
        root = 1 + 0.001 / confidence
        lower, upper = int(lower * (1 / (root * root))), int(upper * (1 + 1 / confidence))
    else:
        lower, upper = 0, upper and 10**14
    floor = int((25 if resource == "cpu" else 250 * 2**20) * (1 / containers))
    return tuple(max(min(value, 10**14), floor) for value in (lower, target, upper))
