import pytest

from support.ledger import RATES, Cluster

DAY = 1440


@pytest.mark.parametrize("name", ["office-{}", "office-0"])
def test_a_workload_saves_nothing_while_scaled_to_zero_but_does_in_a_gap(hindsight, name):
    cluster = Cluster(hindsight)
    for day in (0, 1, 3):  # Nothing is known of the third day.
        for pod, minutes in ((f"always-{day}", DAY), (name.format(day), DAY // 4)):
            start, end = day * DAY, day * DAY + minutes
            cluster.pod(pod, (2, 1), start=start, end=end)
            cluster.usage(pod, (0.2, 0.9), range(start, end, 20), (2, 1))
    cluster.load()
    hindsight("backtest", *RATES)
    always, office = hindsight.query(
        "SELECT replicas, cpu_saving_cores / (2 - cpu_request_cores) FROM advice ORDER BY workload"
    )
    assert [round(each, 3) for each in (*always, *office)] == [1, 1, 0.25, 0.25]
