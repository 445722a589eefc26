"""What is missing, or is no cash, is said beside the figure that it bears on."""

import shutil

import duckdb
import pytest

from support.browser import table, words
from support.ledger import RATES, Cluster


def test_the_terminal_and_a_teams_page_say_what_the_figures_lack(hindsight, read):
    cluster = Cluster(hindsight)
    cluster.node(end=240, capacity_type="spot")
    cluster.node("fargate-1", end=240)
    cluster.pod("web-1", (3, 2), start=120, end=240)
    cluster.pod("edge/proxy-1", (0.5, 1), "fargate-1", end=240)
    cluster.usage("web-1", (1, 1), range(120, 150), (3, 2))
    cluster.usage("lab/stray-1", (1, 1), range(60), (2, 2))
    cluster.usage("shop/stray-1", (0, 0), range(60), (0, 8))
    cluster.load()
    printed = " ".join(hindsight("run", *RATES, "--no-sweep", "--no-packing").stdout.split())
    # Of 10 core-hours requested, 6 are on the node, 2 on no node and 2 on Fargate.
    for sentence in (
        "in 4 hours 4% of the cost, maybe more, as 75% of CPU requests are unmeasured",
        "Only 1 hour of usage",
        "Spot nodes cost the on-demand price",
        "25% of their CPU is on no known node",
        "None are known for 2 hours, when the nodes count as empty",
        "20% of their CPU is on Fargate",
    ):
        assert sentence in printed
    # Shop idles 1.125 in 4 hours, and may idle 5.25 more. Its 8 GiB-hours on no node would cost 2.
    checked = hindsight(
        "check", "--max-wasted-cost", f"shop={7 * 730 / 4}", "--min-coverage=0", code=1
    )
    assert "could be up to 1,528" in " ".join(checked.stdout.split())
    assert "75% of requests are unmeasured" in words(read("out/teams/shop.html"), ".figures")
    assert "unmeasured" not in words(read("out/teams/lab.html"), ".figures")


def test_a_workload_with_no_known_request_is_said_to_be_left_out_of_idle(hindsight):
    cluster = Cluster(hindsight)
    cluster.usage("web-1", (1, 1), range(60), (3, 2))
    cluster.usage("api-1", (1, 1), range(60))
    cluster.load()
    assert "Unknown for some workloads" in " ".join(hindsight("run").stdout.split())


@pytest.fixture
def saving(demo, hindsight):
    """The saving's line of the demo's summary, after a change to its stored run."""
    shutil.copy(demo.folder / "my demo.duckdb", "hindsight.duckdb")

    def after(change):
        with duckdb.connect("hindsight.duckdb") as connection:
            connection.execute(change)
        lines = hindsight("report", "--format", "markdown").stdout.splitlines()
        return next(line for line in lines if "Can really be saved" in line)

    return after


def commit(per_hour):
    return f"UPDATE runs SET settings = json_object('committed-spend', {per_hour})"


def test_committed_spend_is_not_saved(saving):
    whole = saving("")
    assert saving(commit(0.5)) == whole
    amount = whole.split()[6]
    assert "| $0 a month |" in (line := saving(commit(100)))
    assert f"It frees {amount} more, which is committed spend" in line
    assert saving("UPDATE history.replay_nodes SET capacity_type = 'spot'") == whole


def test_the_best_scenario_is_the_one_that_saves_most_cash(saving, hindsight, read):
    saving(commit(100))
    hindsight("report")
    *_, committed, saved = table(read("out/index.html"), ".gap")
    assert (committed[0], saved[-1]) == ("Paid anyway, as committed spend", "$0")
    # On spot, all but right-sizing alone would add their whole cost to the committed spend.
    line = saving(
        """UPDATE history.replay_nodes SET capacity_type = 'spot' WHERE scenario IN (
            SELECT scenario FROM headline WHERE figure IN ('tuned', 'both'))"""
    )
    assert "| $0 a month |" in line
    assert "By right-sizing, in" in line


def test_a_replay_of_days_that_lack_prices_counts_node_hours(saving):
    assert " node-hours |" in saving("UPDATE history.headline SET cost = NULL, saving = NULL")
