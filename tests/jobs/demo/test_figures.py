"""The demo's figures, worked out again from its input tables by plain SQL, a minute at a time."""

import re

import duckdb
import pytest

# Its samples, pods and nodes all lie on whole minutes. A price is split as OpenCost does.
RECOMPUTE = """
SET TimeZone = 'UTC';
CREATE TEMP TABLE list_prices AS FROM (VALUES
    ('m6i.2xlarge', 0.384), ('m5.xlarge', 0.192), ('r6i.2xlarge', 0.504),
    ('c6i.2xlarge', 0.34), ('g4dn.xlarge', 0.526)
) AS us_east_1 (instance_type, price);
CREATE TEMP MACRO hours(since, until) AS epoch(until - since) / 3600;
CREATE TEMP TABLE machines AS
SELECT
    node, min(start_time) AS born, max(end_time) AS gone, price::DOUBLE AS price,
    cpu_capacity_cores AS cores, memory_capacity_bytes / 2 ** 30 AS gib,
    price / (0.031611 * cores + 0.004237 * gib + 0.95 * gpu_allocatable) AS scale,
    0.031611 * scale AS cpu_rate, 0.004237 * scale AS memory_rate, 0.95 * scale AS gpu_rate
FROM nodes JOIN list_prices USING (instance_type)
GROUP BY node, price, cpu_capacity_cores, memory_capacity_bytes, gpu_allocatable;
CREATE TEMP TABLE placed AS
SELECT
    *, hours(start_time, end_time) AS hours,
    if(workload_kind = 'DaemonSet', '(shared)', coalesce(labels ->> 'team', namespace)) AS team
FROM pods JOIN machines USING (node);
CREATE TEMP TABLE sampled AS
SELECT
    namespace, pod, container, timestamp >= '2026-01-12' AS is_recent, count(*) / 60 AS hours,
    sum(cpu_cores) / 60 AS cpu_used, sum(memory_bytes) / 60 / 2 ** 30 AS memory_used,
    sum(greatest(size.cpu_request_cores - cpu_cores, 0)) / 60 AS cpu_idle,
    sum(greatest(size.memory_request_bytes - memory_bytes, 0)) / 60 / 2 ** 30 AS memory_idle,
    sum(greatest(cpu_cores - size.cpu_request_cores, 0)) / 60 AS cpu_burst,
    sum(greatest(memory_bytes - size.memory_request_bytes, 0)) / 60 / 2 ** 30 AS memory_burst
FROM usage JOIN containers AS size USING (namespace, pod, container)
WHERE start_time <= timestamp AND timestamp < end_time
GROUP BY ALL;
CREATE TEMP VIEW used AS
SELECT sampled.*, team, workload, cpu_rate, memory_rate,
    cpu_idle * cpu_rate + memory_idle * memory_rate AS idle_cost,
    cpu_burst * cpu_rate + memory_burst * memory_rate AS burst_cost
FROM sampled JOIN placed USING (namespace, pod);
"""


@pytest.fixture(scope="module")
def rows(demo):
    with duckdb.connect(demo.folder / "my demo.duckdb", read_only=True) as connection:
        connection.execute(RECOMPUTE)
        yield lambda statement: connection.execute(statement).fetchall()


def assert_same(rows, stored, recomputed, rel=1e-9):
    expected = [
        tuple(pytest.approx(each, rel=rel) if isinstance(each, float) else each for each in row)
        for row in rows(f"{recomputed} ORDER BY ALL")
    ]
    assert expected
    assert rows(f"{stored} ORDER BY ALL") == expected


def test_the_summary_gives_the_bill_and_the_idle_requests(demo, rows):
    ((bill, idle, paper),) = rows("""
        SELECT (SELECT sum(price * hours(born, gone)) FROM machines) * 730 / 336,
            sum(idle_cost) * 730 / 336, sum(idle_cost) FILTER (is_recent) * 730 / 168
        FROM used
    """)
    for text in (demo.printed, (demo.folder / "out/summary.md").read_text("utf-8")):
        assert [
            re.search(rf"{label}\W+(\$[\d,]+)", text)[1]
            for label in ("Cost of the nodes", "idle requests", "Saving on paper")
        ] == [f"${amount:,.0f}" for amount in (bill, idle, paper)]


@pytest.mark.parametrize(
    ("resource", "size", "request_"),
    [("cpu", "cores", "cpu_request_cores"), ("memory", "gib", "memory_request_bytes / 2 ** 30")],
)
def test_the_ledger_of_each_node(rows, resource, size, request_):
    assert_same(
        rows,
        f"""SELECT node, sum(COLUMNS(['capacity', 'requested', 'used', 'idle', 'burst']))
        FROM node_capacity WHERE resource = '{resource}' GROUP BY node""",
        f"""SELECT node, any_value({size} * hours(born, gone)), sum({request_} * hours),
            sum(parts.used), sum(idle), sum(burst)
        FROM placed LEFT JOIN (
            SELECT namespace, pod, sum(COLUMNS('^{resource}_(.*)')) AS '\\1'
            FROM sampled GROUP BY ALL
        ) AS parts USING (namespace, pod)
        GROUP BY node""",
    )


def test_each_team_is_charged_the_greater_of_request_and_usage(rows):
    assert_same(
        rows,
        """SELECT team, sum(cost), sum(idle_cost) FROM team_costs
        WHERE is_team OR team = '(shared)' GROUP BY team""",
        """SELECT team, sum(cost), sum(idle_cost) FROM (
            SELECT team, burst_cost AS cost, idle_cost FROM used
            UNION ALL SELECT team, hours * (
                cpu_request_cores * cpu_rate + memory_request_bytes / 2 ** 30 * memory_rate
                + gpu_request * gpu_rate), 0
            FROM placed
        ) GROUP BY team""",
    )


def test_launches_and_removals_are_the_nodes_own(rows):
    assert_same(
        rows,
        "SELECT node, event, epoch(timestamp) FROM node_events",
        """SELECT node, 'launch', epoch(born) FROM machines WHERE born > '2026-01-05'
        UNION ALL SELECT node, 'removal', epoch(gone) FROM machines WHERE gone < '2026-01-19'""",
    )


def test_each_replay_adds_up_from_its_nodes_and_moves(rows):
    assert_same(
        rows,
        """SELECT scenario, cost, node_hours, nodes_launched, nodes_removed, pods_evicted
        FROM replays""",
        """SELECT scenario, sum(price * hours), sum(hours), count_if(launched), count(end_time),
            any_value(evicted)
        FROM (
            SELECT *, hours(start_time, coalesce(end_time, '2026-01-19')) AS hours FROM replay_nodes
        )
        JOIN list_prices USING (instance_type)
        JOIN (SELECT scenario, sum(len(evicted_pods)) AS evicted FROM replay_moves GROUP BY ALL)
            USING (scenario)
        GROUP BY scenario""",
    )


def test_the_replay_is_held_against_the_real_last_week(rows):
    assert_same(
        rows,
        """SELECT observed_cost, observed_node_hours, observed_nodes_launched
        FROM replay_calibration""",
        """SELECT sum(price * hours), sum(hours), count_if(born > '2026-01-12')
        FROM (SELECT *, hours(greatest(born, '2026-01-12'), gone) AS hours FROM machines)
        WHERE hours > 0""",
    )


def test_advice_saves_what_its_requests_would_have_in_the_last_week(rows):
    assert_same(
        rows,
        """SELECT workload, container, saving_per_month FROM advice
        WHERE abs(saving_per_month) > 5""",
        """SELECT workload, container, sum(hours * (
            (current_cpu_request_cores - cpu_request_cores) * cpu_rate
            + (current_memory_request_bytes - memory_request_bytes) / 2 ** 30 * memory_rate
        )) * 730 / 165  -- Three hours have no samples.
        FROM used JOIN advice USING (workload, container)
        WHERE is_recent AND abs(saving_per_month) > 5
        GROUP BY ALL""",
        rel=0.03,
    )
