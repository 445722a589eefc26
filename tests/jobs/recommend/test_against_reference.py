"""The streaming recommender against a plain one, on histories made to reach its special cases."""

import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from hindsight.analysis.units import from_micros
from support import reference_vpa
from support.reference_vpa import CONFORMANCE, DAY, HOUR, Config
from support.vpa_cases import KEY, figures

MINUTE = HOUR // 60
T0 = 20_500 * DAY
CONFIGS = {
    "defaults": Config(),
    "shifting references": Config(70 * MINUTE, 50 * MINUTE, 2 * HOUR, 96),
    "many shifts a day": Config(7 * MINUTE, 5 * MINUTE, 3 * HOUR, 40),
    "quick to forget": Config(DAY, 12 * HOUR, 5 * HOUR, 6),
    "forgets within a day": Config(6 * HOUR, DAY, HOUR, 3),
}


def without_uncapped(text):
    return {key: (lower, target, upper) for key, (lower, target, _, upper) in figures(text).items()}


@pytest.mark.parametrize("case", ["aligned-ties", "garbage-collection", "gaps-and-reference-shift"])
def test_the_reference_itself_agrees_with_vpa(case):
    samples = duckdb.execute(
        """SELECT epoch_us(timestamp), (namespace, workload_kind, workload), pod, container,
        round(cpu_cores * 1000)::INTEGER, memory_bytes FROM read_parquet(?)""",
        [str(CONFORMANCE / case / "usage.parquet")],
    ).fetchall()
    found = reference_vpa.recommend(samples, [], Config(), max(sample[0] for sample in samples))
    assert found == without_uncapped((CONFORMANCE / case / "expected.csv").read_text())


def random_workload(draw, number):
    """Replicas with the same timestamps and steady, different usage, which makes exact ties."""
    kind = draw.choice(["Deployment", "StatefulSet", "DaemonSet", "CronJob"])
    workload, samples, ooms = ("shop", kind, f"w{number}"), [], []
    time = T0 + draw.randrange(3 * 1440) * MINUTE
    aligned, noise = draw.random() < 0.7, draw.choice([0, 0, 0.3])
    missing = draw.choice([(0, 0), (0, 0), (0, 0), (0.3, 0.3), (1, 0), (0, 1)])
    replicas, containers = draw.choice([1, 2, 2, 4, 10]), ["app", "proxy"][: draw.choice([1, 1, 2])]
    for _ in range(draw.randint(1, 3)):
        step, count = draw.choice([MINUTE, 30 * MINUTE, 3 * HOUR]), draw.randint(1, 40)
        revision = draw.choice("ab") if kind in ("Deployment", "CronJob") else "a"
        for pod, name in [
            (f"w{number}-{revision}-{r}", c) for r in range(replicas) for c in containers
        ]:
            begin = time + (0 if aligned else draw.randrange(60_000) * 1000)
            cpu, memory = draw.randrange(3000), draw.choice([0, *range(10**8, 4 * 10**9, 10**8)])
            for index in range(count):
                amounts = [
                    None if draw.random() < chance else int(level * (1 + noise * draw.random()))
                    for level, chance in zip((cpu, memory + index * 10**6), missing, strict=True)
                ]
                if amounts != [None, None]:
                    samples.append((begin + index * step, workload, pod, name, *amounts))
            if draw.random() < 0.2 and samples and samples[-1][2] == pod:
                when = begin + draw.choice([-7 * MINUTE, 0, step * draw.randrange(count) + 1])
                ooms.append((when, workload, pod, name, draw.choice([0, 2**30])))
        time += step * count + draw.choice([HOUR, 29 * HOUR, 8 * DAY - HOUR, 8 * DAY + HOUR])
    return samples, ooms


def import_rows(hindsight, table, rows, amounts, db):
    columns = {
        "timestamp": pa.array([row[0] for row in rows], pa.timestamp("us", "UTC")),
        **{
            name: [row[1][i] for row in rows]
            for i, name in enumerate(KEY[: 3 if table == "usage" else 1])
        },
        "pod": [row[2] for row in rows],
        "container": [row[3] for row in rows],
    }
    pq.write_table(pa.table(columns | amounts), "rows.parquet")
    hindsight("import", table, "rows.parquet", "--db", db)


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
@settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 2**32))
def test_any_history_gives_what_event_by_event_feeding_gives(
    hindsight, tmp_path_factory, config, seed
):
    draw, db = random.Random(f"{seed}{config}"), tmp_path_factory.mktemp("random") / "h.duckdb"
    workloads = [random_workload(draw, number) for number in range(40)]
    samples, ooms = ([row for own in workloads for row in own[part]] for part in (0, 1))
    draw.shuffle(samples)
    for rows in (samples[: len(samples) * 2 // 3], samples[len(samples) // 2 :]):
        cores = [None if row[4] is None else row[4] / 1000 for row in rows]
        import_rows(
            hindsight, "usage", rows, {"cpu_cores": cores, "memory_bytes": [r[5] for r in rows]}, db
        )
    import_rows(hindsight, "ooms", ooms, {"memory_request_bytes": [row[4] for row in ooms]}, db)
    flags = [
        f"--cpu-histogram-decay-half-life={config.cpu_half_life // MINUTE}m",
        f"--memory-histogram-decay-half-life={config.memory_half_life // MINUTE}m",
        f"--memory-aggregation-interval={config.interval // MINUTE}m",
        f"--memory-aggregation-interval-count={config.count}",
    ]

    times = sorted(row[0] for row in samples)
    for now in (times[len(times) * tenths // 10] for tenths in (4, 9)):
        at = from_micros(now).isoformat()
        result = hindsight("recommend", *flags, "--at", at, "--db", db, "--format", "csv")
        wanted = reference_vpa.recommend(samples, ooms, config, now)
        assert wanted
        assert without_uncapped(result.stdout) == wanted
