"""The ledger against a count made second by second, on random and untidy histories."""

import random
import statistics
import tempfile
from collections import Counter
from contextlib import chdir
from itertools import pairwise

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hindsight.jobs.warehouse import sample_scan
from hindsight.jobs.waste import ledger_totals
from support.cli import Hindsight
from support.ledger import RATES, Cluster, at, total

# Seconds around midnight, which is the edge of both an hour and a day.
FIRST, LAST = -900, 900
MARGIN = 300
UNIT_PRICES = (1, 0.25)


def stretches(rng, count):
    return list(pairwise(sorted(rng.sample(range(FIRST, LAST), count + 1))))


def size(rng, missing=0.15):
    return tuple(None if rng.random() < missing else rng.randint(0, 16) / 8 for _ in range(2))


def sample(rng):
    cpu, memory = size(rng, missing=0)
    return rng.choices([(cpu, memory), (None, memory), (cpu, None)], [8, 1, 1])[0]


def random_container(rng, role):
    step, times = rng.choice([30, 60, 200]), []
    for start, end in stretches(rng, 3)[::2]:
        times += [time + rng.randint(0, 9) for time in range(start, end - 10, step)]
    stated = rng.choice([(None, None), (None, None), size(rng)])
    recorded = role == "init" or rng.random() < 0.4
    return {
        "role": role,
        "records": [(*span, size(rng)) for span in stretches(rng, 2)] if recorded else [],
        "stated": (None, None) if recorded else stated,
        "samples": {time: sample(rng) for time in times},
    }


def random_history(rng, pod_count):
    nodes = {
        f"n{number}": [(*span, (rng.randint(4, 8), 16)) for span in stretches(rng, 2)]
        for number in range(3)
    }
    nodes["steady"] = [(FIRST, LAST, (8, 16))]
    pods = {}
    for number in range(pod_count):
        node = rng.choice([*nodes, "steady", "steady", "unlisted"])
        stays = [(*span, node, size(rng, 0.1)) for span in stretches(rng, rng.randint(1, 3))]
        roles = ["app"] * rng.randint(1, 3) + ["init"] * (rng.random() < 0.3)
        containers = {f"c{index}": random_container(rng, role) for index, role in enumerate(roles)}
        if number and rng.random() < 0.3 and not any(c["records"] for c in containers.values()):
            stays = []
        pods[f"team{number % 3}/app{number}-0"] = (stays, containers)
    return nodes, pods


def load(cluster, nodes, pods):
    for name, spans in nodes.items():
        for start, end, capacity in spans:
            cluster.node(name, start / 60, end / 60, capacity, reserved=(0.5, 1), max_pods=4)
    for pod, (stays, containers) in pods.items():
        for start, end, node, request in stays:
            cluster.pod(pod, request, node, start / 60, end / 60)
        for name, container in containers.items():
            for start, end, request in container["records"]:
                cluster.container(pod, name, request, start / 60, end / 60, container["role"])
            for time, used in container["samples"].items():
                cluster.usage(pod, used, [time / 60], container["stated"], name)


def covering(spans, second):
    return next((span for span in spans if span[0] <= second < span[1]), None)


def median_step(container):
    times = sorted(container["samples"])
    return statistics.median([later - time for time, later in pairwise(times)] or [60])


def by_second(container):
    """For each second in which the container is there: its role, request and held sample."""
    times = sorted(container["samples"])
    step = median_step(container)
    held = {}
    for time in times:  # A later sample takes over from an earlier one.
        held |= dict.fromkeys(range(time, time + int(step)), container["samples"][time])
    states = {}
    for second in range(FIRST, LAST + 2000):
        sampled = bool(times) and times[0] <= second < times[-1] + step
        if record := covering(container["records"], second):
            if sampled or container["role"] == "app":
                request = tuple(amount or 0 for amount in record[2])
                states[second] = (container["role"], request, held.get(second))
        elif sampled:
            states[second] = ("app", container["stated"], held.get(second))
    return states


def pod_second(stated, members):
    """One resource of a pod on a node: its request, and the (usage, request) pairs to compare."""
    apps = [(own, used) for role, own, used in members if role == "app" and own is not None]
    inits = [(own, used) for role, own, used in members if role == "init"]
    unknown = [used for _, own, used in members if own is None]
    running = sum(own for own, _ in apps)
    request = max([running, *(own for own, _ in inits)]) if stated is None else stated
    scale = request / running if running > request else 1
    pairs = [(used, own * scale) for own, used in apps if used is not None]
    if unknown:
        rest = 0 if stated is None else max(request - running, 0)
        used = sum(amount or 0 for amount in unknown)
        pairs.append((used, min(rest, used) if None in unknown else rest))
    for own, used in inits:
        if used is not None:
            pairs.append((used, max(0, min(own, request - sum(taken for _, taken in pairs)))))
    return request, pairs


def count(nodes, pods, start, end):
    ledger, teams = Counter(), Counter()
    lives = {name: (spans[0][0], spans[-1][1]) for name, spans in nodes.items()}
    for pod, (stays, containers) in pods.items():
        states = [by_second(container) for container in containers.values()]
        lived = [
            (max(first, lives.get(node, (first,))[0]), min(last, lives.get(node, (0, last))[1]))
            for first, last, node, _ in stays
        ]
        margin = max(MARGIN, *map(median_step, containers.values()))
        margins = [(first - margin, last + margin) for first, last in lived if first < last]
        for second in range(start, end):
            stay = covering(stays, second)
            if stay and stay[2] in nodes and not covering(nodes[stay[2]], second):
                stay = None
            if not stay and covering(margins, second):
                continue
            present = [state[second] for state in states if second in state]
            for index, resource in enumerate(("cpu", "memory")):
                members = [(role, own[index], held and held[index]) for role, own, held in present]
                if stay:
                    request, pairs = pod_second(stay[3][index], members)
                else:
                    request = sum(own[index] or 0 for _, own, held in present if held)
                    pairs = [(used, own or 0) for _, own, used in members if used is not None]
                key = (stay and stay[2], second >= 0, resource)
                burst = sum(max(used - own, 0) for used, own in pairs)
                ledger[*key, "requested"] += request
                ledger[*key, "used"] += sum(used for used, _ in pairs)
                ledger[*key, "idle"] += sum(max(own - used, 0) for used, own in pairs)
                ledger[*key, "burst"] += burst
                if stay and stay[2] in nodes:
                    teams[pod.partition("/")[0], second >= 0] += (request + burst) * UNIT_PRICES[
                        index
                    ]
    return ledger, teams


def with_whole_steps(pods):
    """Drop a sample where the median step would fall between two seconds."""
    for _, containers in pods.values():
        for samples in (container["samples"] for container in containers.values()):
            if len(samples) % 2 and len(samples) > 1:
                del samples[max(samples)]
    return pods


def in_hours(seconds):
    return {key: amount / 3600 for key, amount in seconds.items() if amount > 1e-9}


@pytest.mark.parametrize(("seed", "start", "end"), [(1, FIRST, LAST), (2, -333, 421), (3, 7, 800)])
def test_the_ledger_equals_a_count_of_every_second(hindsight, monkeypatch, seed, start, end):
    monkeypatch.setattr(sample_scan, "_BATCH_ROWS", 50)
    monkeypatch.setattr(ledger_totals, "_SAMPLES_IN_MEMORY", 150)
    monkeypatch.setattr(ledger_totals, "_MOST_NAMED_SERIES", 4)
    nodes, pods = random_history(random.Random(seed), 40)
    cluster = Cluster(hindsight)
    load(cluster, nodes, with_whole_steps(pods))

    rows = cluster.waste(*RATES, "--start", at(start / 60), "--end", at(end / 60))

    ledger, teams = count(nodes, pods, start, end)
    found = {
        (row["node"], row["hour"] > "2026", row["resource"], measure): row[measure]
        for row in rows
        for measure in ("requested", "used", "idle", "burst")
        if row[measure] > 1e-12
    }
    assert found == pytest.approx(in_hours(ledger), rel=1e-9)
    charged = Counter()
    for row in cluster.table("team_costs WHERE is_team AND cost > 0"):
        charged[row["team"], row["day"] > "2026"] += row["cost"]
    assert charged == pytest.approx(in_hours(teams), rel=1e-9)


@settings(max_examples=5, phases=[Phase.generate])
@given(st.integers(0, 2**32), st.integers(1, 25))
def test_the_parts_add_up_and_costs_sum_to_the_nodes_bill(seed, pod_count):
    nodes, pods = random_history(random.Random(seed), pod_count)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        cluster = Cluster(Hindsight())
        load(cluster, nodes, pods)
        rows = cluster.waste(*RATES, "--shared-namespace", "team2")  # It checks the identities.
        teams, workloads = cluster.table("team_costs"), cluster.table("workload_costs")

    spans = [span for spans in nodes.values() for span in spans]
    bill = sum((end - start) / 3600 * (cores + gib / 4) for start, end, (cores, gib) in spans)
    assert total(rows, "cost") == pytest.approx(bill)
    assert total(teams, "cost") == pytest.approx(bill)
    assert total(teams, "total_cost") == pytest.approx(bill)
    for column in ("requested", "used", "idle", "unmeasured"):
        assert total(teams, column) == pytest.approx(total(rows, column))
        assert total(workloads, column) == pytest.approx(total(rows, column))
