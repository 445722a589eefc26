"""Replay the stored history under each scenario, and store what comes of it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hindsight.analysis.capacity.instance_types import architecture_of
from hindsight.analysis.units import SECOND_US, plural
from hindsight.jobs.errors import InputError, NotEnoughData, suggest
from hindsight.jobs.replay.history import History, read_history
from hindsight.jobs.replay.scenarios import DELAYS, Overrides, Planner, Scenario, read_overrides
from hindsight.jobs.replay.settings import ReplaySettings
from hindsight.jobs.replay.shapes import manifests
from hindsight.jobs.replay.tables import Replayed, Row, store_results
from hindsight.jobs.replay.workers import Task, replay_all
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.teams import prepare_teams
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.node_facts import prepare_nodes
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.wording import listed

_MOST_TOLD = 5
_PROBLEMS = {
    "unknown-instance-type": "Unknown instance type",
    "missing-price": "No price",
    "fits-nowhere": "Pods fit nowhere",
    "overfull-node": "Over-full at the start",
    "stalled-drain": "A drain stalled",
    "not-modelled": "Not modelled",
}


@dataclass(frozen=True)
class Findings:
    history: History
    replayed: Sequence[Replayed]
    rows: Sequence[Row]  # Of `replays`, in the same order.


def load(run: Run, prices: PriceSettings, startup_taints: Collection[str] = ()) -> History:
    prepare_nodes(run, prices, startup_taints)
    return read_history(run, prices, startup_taints)


def replay(
    run: Run,
    history: History,
    settings: ReplaySettings,
    grid: Sequence[Overrides],
    teams: TeamSettings,
    why: str | None = None,
) -> Findings:
    """Fill `replays` and the tables that go with it. `why` is asked of the last scenario."""
    pools = manifests(run.warehouse, "NodePool")
    planner = Planner(settings.autoscaler, pools, bool(pools or history.observed))
    scenarios = planner.plan(read_overrides(settings.set_), grid)
    _check_enough(history, settings)
    prepare_teams(run.warehouse, teams)
    _note_model(history, scenarios, has_pools=bool(pools))
    tasks = [
        Task(each, settings.seed + n, n == 0, why if n == 0 and each is scenarios[-1] else None)
        for each in scenarios
        for n in range(settings.seeds)
    ]
    results = iter(replay_all(history.inputs, tasks, settings.workers))
    replayed = [
        Replayed(each, [next(results) for _ in range(settings.seeds)]) for each in scenarios
    ]
    if why is not None:
        _check_node(why, history, replayed[-1])
    _warn_of_problems(history, replayed)
    return Findings(history, replayed, store_results(run, history, replayed))


def _check_enough(history: History, settings: ReplaySettings) -> None:
    inputs = history.inputs
    if settings.autoscaler == "none":
        if not inputs.nodes:
            raise NotEnoughData(
                "with --autoscaler none pods run on the nodes of history, and none is known in "
                "the window. Run `hindsight import nodes`, or give --autoscaler karpenter."
            )
    elif not inputs.instance_types and not inputs.nodes:
        raise NotEnoughData(
            "no instance type is known, so nothing could be launched. Give some with "
            "`hindsight import prices`, or add the history of nodes."
        )


def _check_node(node: str, history: History, replayed: Replayed) -> None:
    names = replayed.by_seed[0].node_names
    if node in names:
        return
    if any(record.name == node for record in history.inputs.nodes):
        raise InputError(
            f"{node} began after the window's start, and the replay launches nodes of its own. "
            "Give --why one of table replay_nodes, or a --start within that node's life."
        )
    raise InputError(
        f"the replay has no node {node}.{suggest(node, names)} "
        "Table replay_nodes lists them after a replay without --why."
    )


def _note_model(history: History, scenarios: Sequence[Scenario], *, has_pools: bool) -> None:
    note, inputs, last = history.assumptions.note, history.inputs, scenarios[-1]
    if last.autoscaler and not has_pools:
        note(
            "No NodePool is stored, so one with Karpenter's defaults manages every node and may "
            "launch every instance type. Give yours with `hindsight import manifests`."
        )
        if len({architecture_of(each.name) for each in inputs.instance_types} - {None}) > 1:
            note("Pods with no selector run on amd64 and arm64 alike; their images may not.")
    parts = []
    for name, key in DELAYS.items():
        if key in last.delays:
            continue
        cases = history.measured[key].cases if key in history.measured else 0
        origin = f"the median of {cases:,}" if cases else "assumed"
        parts.append(f"{name}={getattr(inputs.delays, key) / SECOND_US:g}s ({origin})")
    if parts:
        note(f"Delays, which --set changes: {', '.join(parts)}.")


def _warn_of_problems(history: History, replayed: Sequence[Replayed]) -> None:
    """One warning for each kind, however many scenarios and subjects have it."""
    reasons: dict[str, dict[str, str]] = defaultdict(dict)
    for each in replayed:
        for problem in each.first.problems:
            reasons[problem.kind].setdefault(problem.subject, problem.reason)
    for kind, by_subject in reasons.items():
        # Each thing that is not modelled has a reason of its own; otherwise one stands for all.
        told = list(dict.fromkeys(by_subject.values()))[
            : _MOST_TOLD if kind == "not-modelled" else 1
        ]
        subjects = listed(by_subject, _MOST_TOLD)
        history.assumptions.warn(f"{_PROBLEMS.get(kind, kind)}: {subjects}. {' '.join(told)}")
    if unpriced := [each for each in replayed if each.first.unpriced_node_hours]:
        hours = max(each.first.unpriced_node_hours for each in unpriced)
        history.assumptions.warn(
            f"The cost of {plural(len(unpriced), 'scenario')} leaves out up to {hours:,.1f} "
            "node-hours that have no price. Add them with `hindsight import prices`."
        )
