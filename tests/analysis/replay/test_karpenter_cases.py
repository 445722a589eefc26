"""Decisions that were worked out by hand from upstream's rules."""

import pytest

from hindsight.analysis.replay.disruption_budgets import allowed_disruptions, read_budget
from hindsight.analysis.replay.model import Offer, Pdb
from support.replay_cases import (
    CAPACITY,
    HOUR,
    TYPE,
    Case,
    at,
    launches,
    machine,
    one_of,
    pool,
    seconds,
    summary,
)

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"


@pytest.fixture
def case():
    return Case()


@pytest.mark.parametrize(("daemon", "launched"), [(None, "L"), (0.2, "XL")])
def test_k1_a_claim_grows_while_any_type_holds_it(case, daemon, launched):
    for cores in (3, 3, 1, 1):
        case.pod(cores)
    if daemon:
        case.daemon(daemon)
    assert summary(case.run()) == [("provisioning", [], [launched])]


def test_k2_a_batch_closes_after_an_idle_second_and_booting_nodes_are_room(case):
    for start in (0, 0.5, 1.2, 3):
        case.pod(1, start=start)
    outcome = case.run()
    assert [(seconds(node.start), node.instance_type) for node in outcome.nodes] == [(2.2, "M")]
    assert outcome.pod_pending_seconds == pytest.approx(4 * 62.2 - 4.7)


def test_k3_weight_beats_price(case):
    case.pod(1)
    outcome = case.run(pool("a", one_of(TYPE, "L"), weight=50), pool("b", one_of(TYPE, "S")))
    assert [(node.group, node.instance_type) for node in outcome.nodes] == [("a", "L")]


@pytest.mark.parametrize(("cores", "first"), [(6, None), (3, ("provisioning", [], ["M"]))])
def test_k4_types_beyond_the_limit_are_dropped(case, cores, first):
    case.node("full", "XL", 16)
    case.pod(cores)
    assert case.first(pool(limits={"cpu": "20"})) == first


def test_k5_two_nodes_are_not_merged_into_their_own_type(case):
    case.node("n1", "M", 1, 1)
    case.node("n2", "M", 1)
    assert case.first() == ("single-node", ["n2"], [])


def test_k6_the_cheapest_of_the_cheaper_types_replaces_a_node(case):
    case.node("n1", "L", 1.5)
    outcome = case.run()
    assert summary(outcome) == [("single-node", ["n1"], ["S"])]
    (move,) = outcome.moves
    assert (seconds(move.time), move.action, move.saving_per_hour) == (15, "replace", 0.375)
    assert [(seconds(e.time), e.pod, e.node) for e in move.evicted] == [(75, "pod-0", "n1")]
    assert outcome.cost == pytest.approx((105 * 0.5 + 585 * 0.125) / HOUR)


def test_k7_an_equal_price_is_not_cheaper(case):
    case.node("n1", "M", 3)
    case.node("n2", "M", 3)
    assert case.first() is None


def test_k8_the_last_success_of_the_search_wins(case):
    for name in "abc":
        case.node(name, "L", 1)
    assert case.first() == ("multi-node", ["a", "b", "c"], ["M"])


def test_k9_the_default_budget_of_a_small_pool_rules_out_multi_node(case):
    for name in "abc":
        case.node(name, "L", 1)
    rule, removed, launched = case.first(budget=None)
    assert (rule, len(removed), launched) == ("single-node", 1, [])


def test_k10_one_node_is_never_split(case):
    case.node("n1", "XL", 8, 1)
    assert case.first() is None


@pytest.mark.parametrize(("version", "removed"), [("1.14", "b"), ("1.13", "a")])
def test_k11_versions_order_candidates_differently(case, version, removed):
    case.node("a", "S", 0.5)
    case.node("b", "L", 0.5, 0.5, 0.5)
    case.node("other", "S", group="unmanaged")
    first = case.first(pool(), budget="1", expireAfter="Never", version=version)
    assert first == ("single-node", [removed], [])


def spot_case(cheaper):
    types = [machine(f"s{n}", 2, Offer(0.05 + n / 1000, None, "spot")) for n in range(cheaper)]
    case = Case(machine("L", 8, Offer(0.2, None, "spot")), *types)
    case.node("n1", "L", 1, capacity_type="spot")
    return case


def test_k12_the_spot_gate_stops_only_replacement():
    case, spot = spot_case(20), pool("default", one_of(CAPACITY, "spot"))
    assert case.first(spot) is None
    case.node("other", "L", group="unmanaged")
    assert case.first(spot) == ("single-node", ["n1"], [])


@pytest.mark.parametrize("cheaper", [14, 15, 20])
def test_k13_spot_to_spot_needs_15_cheaper_types(cheaper):
    spot = pool("default", one_of(CAPACITY, "spot"))
    outcome = spot_case(cheaper).run(spot, SpotToSpotConsolidation="true")
    assert summary(outcome) == ([("single-node", ["n1"], ["s0"])] if cheaper >= 15 else [])


@pytest.mark.parametrize(("dearest", "launched"), [(0.3, []), (0.2, [("spot", "a", 0.1)])])
def test_k14_the_dearest_spot_offer_must_be_cheaper(dearest, launched):
    offers = Offer(0.25, None, "on-demand"), Offer(0.1, "a", "spot"), Offer(dearest, "b", "spot")
    case = Case(machine("M", 4, *offers))
    case.node("n1", "M", 3)
    found = [(n.capacity_type, n.zone, n.price_per_hour) for n in launches(case.run())]
    assert found == launched


def test_k15_consolidate_after_counts_from_the_last_pod_event_that_is_no_daemons(case):
    case.node("n1", "L")
    case.pod(1, "n1", start=0)
    case.pod(0.5, "n1", end=7 * 60)
    case.daemon(0.1, start=12 * 60)
    outcome = case.run(length=HOUR, consolidateAfter="10m")
    assert seconds(outcome.moves[0].time) == 17 * 60 + 15


@pytest.mark.parametrize(
    ("version", "first"), [("1.14", None), ("1.13", ("single-node", ["n1"], []))]
)
def test_k16_a_node_inside_its_window_is_no_destination(case, version, first):
    case.node("n1", "S", 1)
    case.node("n2", "M")
    case.pod(2, "n2", start=-120)
    assert case.first(length=400, consolidateAfter="10m", version=version) == first


def test_k17_nodes_that_are_down_or_leaving_use_up_the_budget(case):
    for number in range(18):
        case.node(f"full-{number}", "S", 2)
    for number in range(5):
        case.node(f"empty-{number}", "S")
    case.node("broken", "S", 2, broken=True)
    case.node("old", "S", start=-720 * HOUR)
    case.pod(2, "old", annotations={DO_NOT_DISRUPT: "true"})
    expiry, emptiness = summary(case.run(length=40, budget="10%"))
    assert (expiry[:2], emptiness[0], len(emptiness[1])) == (("expiry", ["old"]), "emptiness", 1)


OFFICE_HOURS = [
    {"nodes": "20%"},
    {"nodes": "0", "reasons": ["Underutilized"], "schedule": "0 9 * * mon-fri", "duration": "8h"},
]


@pytest.mark.parametrize(
    ("minutes", "underutilized"),
    [(-181, 3), (-180, 0), (299, 0), (300, 3), (301, 3), (24 * 60, 0), (4 * 24 * 60, 3)],
)
def test_k18_the_least_active_budget_holds_for_each_reason(minutes, underutilized):
    budgets, now = list(map(read_budget, OFFICE_HOURS)), at(minutes * 60)
    assert allowed_disruptions(budgets, "Underutilized", now, 12) == underutilized
    assert allowed_disruptions(budgets, "Empty", now, 12) == 3


def test_k18_consolidation_resumes_when_the_schedule_ends(case):
    case.node("n1", "L", 1.5)
    outcome = case.run(pool(disruption={"budgets": OFFICE_HOURS}), length=6 * HOUR, budget=None)
    assert [seconds(move.time) for move in outcome.moves] == [5 * HOUR + 15]


@pytest.mark.parametrize(
    ("allowances", "first"), [([0], None), ([1], ("single-node", ["n1"], ["S"])), ([5, 5], None)]
)
def test_k19_a_pdb_blocks_at_zero_and_two_always_do(case, allowances, first):
    case.pdbs += [Pdb(f"shop/{n}", max_unavailable=each) for n, each in enumerate(allowances)]
    case.node("n1", "L")
    case.pod(0.5, "n1", count=3, pdbs=tuple(range(len(allowances))))
    assert case.first() == first


@pytest.mark.parametrize(("value", "times"), [("30m", [30 * 60 + 15]), ("true", []), ("yes", [15])])
def test_k20_do_not_disrupt_holds_for_its_duration(case, value, times):
    case.node("n1", "L")
    case.pod(1.5, "n1", start=0, annotations={DO_NOT_DISRUPT: value})
    outcome = case.run(length=HOUR, terminationGracePeriod="1m")
    assert [seconds(move.time) for move in outcome.moves] == times


def filled(case, nodes):
    """Full nodes that nothing moves, each with its number of pods."""
    for number, (kind, pods) in enumerate(nodes):
        case.node(f"full-{number}", kind, annotations={DO_NOT_DISRUPT: "true"})
        cores = {"M": 4, "L": 8}[kind]
        case.pod(cores - (pods - 1) * 0.1, f"full-{number}")
        case.pod(0.1, f"full-{number}", count=pods - 1)


def balanced_score(case, **options):
    """As the replay states it when k is too small for anything to pass."""
    outcome = case.run(consolidationPolicy="Balanced", budget="1", why="n1", k="0.01", **options)
    return outcome.verdicts[0].reason


def test_k21_balanced_replaces_an_oversized_node(case):
    filled(case, [("M", 8)] * 8 + [("L", 13)])
    case.node("n1", "L", 0.5, 0.5, 0.5)
    assert case.first(consolidationPolicy="Balanced", budget="1") == ("single-node", ["n1"], ["S"])
    assert "score is 2.81," in balanced_score(case)


def test_k22_balanced_declines_a_marginal_move(case):
    filled(case, [("M", 8)] * 7 + [("L", 8)] * 2)
    case.node("n1", "M", *[0.225] * 8)
    assert case.first(consolidationPolicy="Balanced", budget="1") is None
    assert "score is 0.417," in balanced_score(case)
    assert case.first(budget="1") == ("single-node", ["n1"], ["S"])
    assert case.first(consolidationPolicy="Balanced", balancedK="3") == case.first()


def test_k23_a_score_at_the_threshold_passes(case):
    filled(case, [("M", 7)] * 7)
    case.node("n1", "M", *[0.25] * 7)
    assert case.first(consolidationPolicy="Balanced", budget="1") == ("single-node", ["n1"], ["S"])
    assert case.first(consolidationPolicy="Balanced", budget="1", k="1.99") is None


def test_k24_costly_pods_keep_their_node(case):
    filled(case, [("M", 8)] * 7 + [("L", 10)] * 2)
    case.node("n1", "M", 0.5)
    case.pod(0.5, "n1", count=3, annotations={DELETION_COST: "2147483647"})
    case.node("other", "M", group="unmanaged")
    assert case.first(pool(), consolidationPolicy="Balanced", budget="1") is None
    outcome = case.run(pool(), consolidationPolicy="Balanced", why="n1")
    assert "score is 0.305," in outcome.verdicts[0].reason


@pytest.mark.parametrize(
    ("version", "first"), [("1.14", ("emptiness", ["n1"], [])), ("1.13", None)]
)
def test_k25_a_pod_that_costs_nothing_leaves_its_node_empty(case, version, first):
    case.node("n1", "M")
    case.pod(1, "n1", annotations={DELETION_COST: "-134217728"})
    assert case.first(consolidationPolicy="WhenEmpty", version=version) == first


@pytest.mark.parametrize(
    ("annotation", "grace", "end"),
    [("no", "Never", 130), ("true", "5m", 430), ("true", "Never", None)],
)
def test_k26_expiry_ignores_budgets_but_not_do_not_disrupt(case, annotation, grace, end):
    case.node("n1", "S", start=100 - 720 * HOUR)
    case.pod(1, "n1", annotations={DO_NOT_DISRUPT: annotation})
    outcome = case.run(length=2 * HOUR, budget="0", terminationGracePeriod=grace)
    assert (outcome.moves[0].rule, seconds(outcome.moves[0].time)) == ("expiry", 100)
    assert outcome.nodes[0].end == at(end)
    assert [problem.kind for problem in outcome.problems] == ([] if end else ["stalled-drain"])
    assert outcome.nodes_launched == (1 if end else 0)


def test_k27_a_change_during_validation_drops_the_command(case):
    case.node("n1", "L", 1.5)
    case.pod(0.1, start=5, annotations={DO_NOT_DISRUPT: "true"})
    outcome = case.run(why="n1")
    assert (outcome.moves, outcome.pods_evicted) == ((), 0)
    assert [verdict.rule for verdict in outcome.verdicts][-1] == "do-not-disrupt"


def test_k28_the_binary_search_can_miss_a_longer_prefix():
    # Eight full nodes. 8 cores cost less than two of them, and 24 less than six but not five.
    case = Case(
        machine("M", 4), machine("two", 8, Offer(0.45)), machine("six", 24, Offer(1.3)),
    )  # fmt: skip
    for number in range(8):
        case.node(f"n{number}", "M", 4)
    assert case.first() == ("multi-node", ["n0", "n1"], ["two"])


def test_k29_moved_pods_may_not_rely_on_a_booting_node(case):
    case.node("n1", "S", 1)
    case.node("n2", "M", start=-10, ready_at=at(300))
    case.pod(2)
    assert case.first(length=300) is None
    assert case.first(length=400) == ("single-node", ["n1"], [])
