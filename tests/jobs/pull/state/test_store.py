"""Stored state depends on the samples alone, and not on how they were cut into chunks."""

from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight.jobs.pull.dialect import Dialect, LabelSettings
from hindsight.jobs.pull.state.metrics import StateSettings, metrics
from hindsight.jobs.pull.state.runs import state_runs
from hindsight.jobs.pull.state.store import store_state
from hindsight.jobs.pull.state.tables import derive_state
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.prometheus.blocks import gathered
from hindsight.jobs.warehouse.database import open_warehouse
from support.prometheus import T0, series
from support.state_series import HOUR, SPAN, Node, Pod, steps, without

MARGIN = 330
DIALECT = Dialect(LabelSettings())
minutes = st.integers(1, 59).map(lambda minute: 60 * minute)


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "db"
    with open_warehouse(DatabaseSettings(db=path), "create") as opened:
        opened.connection.execute(
            "INSERT INTO coverage VALUES "
            f"('default', 'state', to_timestamp({T0}), to_timestamp({T0 + HOUR}), 'complete', NULL)"
        )
        yield opened


def store(warehouse, all_series, start, end):
    kept = without(without(all_series, -HOUR, start - MARGIN), end + MARGIN, 1000 * HOUR)
    block = gathered(
        (
            {"__name__": one.metric, **one.labels},
            [1000 * time for time, _ in one.samples],
            [value for _, value in one.samples],
        )
        for one in kept
    )
    store_state(warehouse, state_runs(block), DIALECT, StateSettings())


def stored_anew(warehouse, all_series, chunks):
    run = warehouse.connection.execute
    run("DELETE FROM _store.state_runs; DELETE FROM _store.state_series")
    for start, end in chunks:
        store(warehouse, all_series, start, end)
    return [
        run(f"SELECT row::VARCHAR FROM _store.{table} AS row ORDER BY ALL").fetchall()
        for table in ("state_series", "state_runs")
    ]


@st.composite
def unsteady_series(draw):
    """One pod's request as up to three scrapers saw it, each with its own step and silence."""
    times = sorted(draw(st.sets(st.integers(0, HOUR), max_size=6)))
    values = st.sampled_from([0.5, 1.0, -1.0, float("nan"), None])
    request = steps(0, 0.5, *(part for time in times for part in (time, draw(values))))
    found = []
    for replica in range(draw(st.integers(1, 3))):
        timing = {"start": draw(st.integers(0, 59)), "step": draw(st.sampled_from([15, 60, 300]))}
        pod = Pod("shop", replica=str(replica), **timing).info().requests(cpu=request)
        silent_from = draw(st.integers(0, HOUR))
        found += without(pod, silent_from, silent_from + draw(st.integers(0, 900)))
    return found


@settings(max_examples=30)
@given(unsteady_series(), st.sets(minutes, max_size=5), st.tuples(minutes, minutes), st.randoms())
def test_any_split_order_or_repeat_of_chunks_stores_the_same_rows(
    warehouse, all_series, cuts, repeated, random
):
    chunks = [*pairwise([0, *sorted(cuts), HOUR]), sorted(repeated)]
    random.shuffle(chunks)
    whole = stored_anew(warehouse, all_series, [(0, HOUR)])
    assert stored_anew(warehouse, all_series, chunks) == whole


@settings(max_examples=6)
@given(st.lists(st.lists(minutes, min_size=4, max_size=4, unique=True), min_size=8, max_size=20))
def test_pods_come_back_as_they_lived(warehouse, lives):
    all_series, expected = list(Node("n1").sized()), []
    for number, moments in enumerate(lives):
        born, bound, resized, finished = sorted(moments)
        name, cpu = f"pod-{number:02}", steps(0, 1, resized, 2)
        all_series += [
            *Pod("shop", name, node="", start=born, end=bound).info().requests(cpu=cpu),
            *Pod("shop", name, start=bound).info().requests(cpu=cpu),
            *Pod("shop", name, start=born).phases(0, "Pending", finished, "Failed"),
        ]
        expected += [
            (name, born, bound, None, 1),
            (name, bound, resized, "n1", 1),
            (name, resized, finished, "n1", 2),
        ]
    stored_anew(warehouse, all_series, [(0, HOUR)])
    derive_state(warehouse, warn=False)
    derived = f"SELECT pod, {SPAN}, node, cpu_request_cores FROM _store.pods ORDER BY ALL"
    assert warehouse.connection.execute(derived).fetchall() == expected


def test_a_steady_series_is_one_row_however_many_chunks_it_came_in(warehouse):
    chunks = list(pairwise(range(0, HOUR + 1, 300)))
    identities, runs = stored_anew(warehouse, list(Pod("shop").info()), chunks)
    assert (len(identities), len(runs)) == (1, 1)


LABEL_VALUES = {
    "namespace": ["shop"],
    "uid": ["a", "b", ""],
    "container": ["app", "app", "proxy", ""],
    "node": ["n1", "n1", "n2", ""],
    "resource": ["cpu", "memory", "pods", "nvidia_com_gpu", ""],
    "phase": ["Running", "Failed"],
    "reason": ["OOMKilled"],
    "condition": ["Ready", "true"],
    "status": ["true"],
    "type": ["hard", "Container", ""],
    "constraint": ["max"],
    "owner_kind": ["ReplicaSet", "Job", ""],
    "toleration_seconds": ["1", "x"],
    **{
        name: ["x", "x", 'x"\\\n{', ""]
        for names in (
            "pod owner_name replicaset job_name key label_a annotation_team provider_id hpa",
            "poddisruptionbudget resourcequota limitrange target_name instance_type",
        )
        for name in names.split()
    },
}
VALUES = [0, 1, 1, 1, 2.5, -1, 2**31 - 1, 2**48, 1e300, T0 - HOUR, T0 + 700, T0 + 2000, T0 + 9999]


def nonsense(random):
    for metric in list(metrics(StateSettings())) * 3:
        labels = {name: random.choice(values) for name, values in LABEL_VALUES.items()}
        value = steps(-HOUR, random.choice(VALUES), random.randrange(HOUR), random.choice(VALUES))
        start, end = sorted(random.sample(range(-300, HOUR + 300), 2))
        yield series(metric, value, start=start, end=end, step=random.choice([60, 400]), **labels)


@pytest.mark.parametrize("seed", range(4))
def test_nonsense_still_gives_stretches_within_the_window_that_never_overlap(warehouse, seed):
    stored_anew(warehouse, list(nonsense(Random(seed))), [(0, HOUR)])
    derive_state(warehouse)
    for table, key in (("pods", "pod"), ("containers", "pod, container"), ("nodes", "node")):
        spans = warehouse.connection.execute(
            f"SELECT lag(epoch(end_time) - {T0}, 1, 0) "
            f"OVER (PARTITION BY {key} ORDER BY start_time), {SPAN} FROM _store.{table}"
        ).fetchall()
        assert spans
        assert all(before <= start < end <= HOUR for before, start, end in spans)
