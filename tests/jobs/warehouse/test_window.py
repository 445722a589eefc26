"""Which time an analysis covers."""

import pytest

NODES = """
    node,start_time,end_time,cpu_capacity_cores,memory_capacity_bytes,cpu_allocatable_cores,memory_allocatable_bytes
    n1,2026-01-01T00:00:00Z,{},4,16Gi,4,16Gi
"""


@pytest.mark.parametrize(
    ("end_time", "window", "hours"),
    [
        ("", ["--end", "2026-01-01T02:00:00Z"], 2),
        ("", ["--start", "2026-01-02", "--end", "2026-01-03"], 24),
        ("2026-01-01T01:00:00Z", ["--end", "2026-01-01T02:00:00Z"], 1),
        ("2026-01-01T09:00:00Z", ["--since", "3h"], 3),
    ],
)
def test_only_a_stretch_with_no_end_reaches_past_stored_history(hindsight, end_time, window, hours):
    hindsight.load("nodes", NODES.format(end_time))
    rows = hindsight.rows("waste", *window)
    assert sum(row["capacity"] for row in rows if row["resource"] == "cpu") == 4 * hours
    assert hindsight.value("SELECT epoch(window_end - window_start) FROM runs") == 3600 * hours


def test_a_window_that_misses_the_history_says_where_it_is(hindsight):
    hindsight.load("nodes", NODES.format("2026-01-01T01:00:00Z"))
    message = hindsight.error("waste", "--start", "2026-02-01")
    assert "from 2026-01-01 00:00 UTC to 2026-01-01 01:00 UTC" in message
