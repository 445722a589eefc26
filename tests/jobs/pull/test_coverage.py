"""Gaps are unknown time, and are asked for again."""

import time

from support.prometheus import START, T0, series

HOUR = 3600
DAY = ("--start", START, "--end", "2026-01-02")
WEB = {"namespace": "shop", "pod": "web-1"}


def scraped(start, end, step=60):
    timing = {"start": start, "end": end, "step": step}
    app = WEB | {"container": "app", "id": "/a"}
    return [
        series("container_cpu_usage_seconds_total", lambda t: t / 2 + t % 7, **timing, **app),
        series("container_memory_working_set_bytes", lambda t: 1e8 + t % 1000, **timing, **app),
        series("container_cpu_cfs_periods_total", lambda t: t, **timing, **app),
        series("kube_pod_info", 1, **timing, **WEB, uid="a", node="n1"),
        series("kube_node_status_allocatable", 4, **timing, node="n1", resource="cpu"),
    ]


def test_an_outage_is_neither_zero_usage_nor_churn(hindsight, prometheus):
    url = prometheus([*scraped(0, 2 * HOUR), *scraped(8 * HOUR, 24 * HOUR)])
    assert "75% of the window" in hindsight("pull", "--prometheus", url, *DAY).stderr

    assert hindsight.query(
        "SELECT signal, hour(start_time), hour(end_time) FROM coverage "
        "WHERE status = 'gap' ORDER BY ALL"
    ) == [("state", 2, 8), ("usage", 2, 8)]
    assert hindsight.value("SELECT count(*) FROM usage") == 18 * 60
    assert hindsight.value("SELECT count(*) FROM nodes") == 1


def test_a_gap_that_is_filled_later_gives_the_rows_of_a_plain_pull(hindsight, prometheus):
    holed = prometheus([*scraped(0, HOUR + 30, 15), *scraped(2 * HOUR + 30, 3 * HOUR, 15)])
    whole = prometheus(scraped(0, 3 * HOUR, 15))
    hindsight("pull", "--prometheus", holed, *DAY)
    hindsight("pull", "--prometheus", whole, *DAY)
    hindsight("pull", "--prometheus", whole, *DAY, "--db", "plain.duckdb")

    for table in ("usage", "pods", "nodes", "coverage", "container_health"):
        statement = f"FROM {table} ORDER BY ALL"
        assert hindsight.query(statement) == hindsight.query(statement, "plain.duckdb"), table


def test_the_last_minutes_are_replaced_once_later_scrapes_are_in(hindsight, prometheus):
    minute = int(time.time()) // 60 * 60 - T0 - 120
    early, late = (scraped(minute - 1800, minute + seconds, 15) for seconds in (20, 100))
    asked = ("--start", T0 + minute - 1800)
    hindsight("pull", "--prometheus", prometheus(early), *asked)
    assert hindsight.value("SELECT count(*) FROM coverage WHERE status = 'recent'") == 2

    url = prometheus(late)
    hindsight("pull", "--prometheus", url, *asked)
    hindsight("pull", "--prometheus", url, *asked, "--db", "plain.duckdb")
    for table in ("usage", "container_health"):
        statement = f"FROM {table} ORDER BY ALL"
        assert hindsight.query(statement) == hindsight.query(statement, "plain.duckdb"), table
