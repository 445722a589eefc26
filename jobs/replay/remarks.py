"""What is said of the model that was replayed, and of the problems that it met."""

from collections import defaultdict
from collections.abc import Sequence

from hindsight.analysis.capacity.instance_types import architecture_of
from hindsight.analysis.replay.cluster_autoscaler_settings import ClusterAutoscalerSettings
from hindsight.analysis.replay.karpenter_settings import KarpenterSettings
from hindsight.analysis.units import SECOND_US, plural
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.detection import Today
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.names import DELAYS, RECOMMENDER, VPA, of_family
from hindsight.jobs.replay.replayed import Replayed
from hindsight.jobs.replay.scenarios import NodeSettings, Scenario

_MOST_TOLD = 5
_PROBLEMS = {
    "unknown-instance-type": "Unknown instance type",
    "missing-price": "No price",
    "fits-nowhere": "Pods fit nowhere",
    "overfull-node": "Over-full at the start",
    "stalled-drain": "A drain stalled",
    "stalled-rollout": "A rollout stalled",
    "not-modelled": "Not modelled",
}


def note_model(history: History, scenarios: Sequence[Scenario], today: Today) -> None:
    note, inputs = history.assumptions.note, history.inputs
    if any(
        isinstance(each.autoscaler, KarpenterSettings) and each.autoscaler.pools[0].assumed
        for each in scenarios
    ):
        note(
            "No NodePool is stored, so one with Karpenter's defaults manages every node and may "
            "launch every instance type. Give yours with `hindsight import manifests`."
        )
        if len({architecture_of(each.name) for each in inputs.instance_types} - {None}) > 1:
            note("Pods with no selector run on amd64 and arm64 alike; their images may not.")
    if today.platform == "gke-autopilot":
        history.assumptions.warn(
            "GKE Autopilot bills most pods by their requests, and not by the node, so the costs "
            "of a replay are not your bill. The saving on paper is nearer to it."
        )
    if any(_lacks_ranks(each.autoscaler) for each in scenarios):
        history.assumptions.warn(
            "The priority expander's ConfigMap is never read, so all node groups rank alike. Give "
            "each its rank with --today GROUP.priority=NUMBER."
        )
    _note_vpa(history, scenarios)
    parts = []
    for name, key in DELAYS.items():
        if key in scenarios[-1].delays:
            continue
        cases = history.measured[key].cases if key in history.measured else 0
        origin = f"the median of {cases:,}" if cases else "assumed"
        parts.append(f"{name}={getattr(inputs.delays, key) / SECOND_US:g}s ({origin})")
    if parts:
        note(f"Delays, which --set changes: {', '.join(parts)}.")


def _lacks_ranks(settings: NodeSettings) -> bool:
    return (
        isinstance(settings, ClusterAutoscalerSettings)
        and "priority" in settings.expanders
        and len(settings.groups) > 1
        and all(settings.of(group).priority is None for group in settings.groups)
    )


def _note_vpa(history: History, scenarios: Sequence[Scenario]) -> None:
    if any(each.by_objects for each in scenarios):
        history.assumptions.note(
            "VPA runs as its stored objects say, in the baseline too. --set updateMode=Off keeps "
            "the requests of history."
        )
        return
    tuned = {name for each in scenarios for name in of_family(each.given, VPA, RECOMMENDER)}
    acts = any(
        (vpa.update_mode or "Off") != "Off"
        or vpa.right_sized
        or vpa.boost_factor
        or vpa.boost_millicores
        for vpa in (each.vpa for each in scenarios)
    )
    if not acts and (idle := sorted(tuned - {"updateMode", "requests"})):
        history.assumptions.warn(
            f"VPA is off, so {listed(idle)} can change nothing. Add --set updateMode=Recreate, "
            "or another mode."
        )


def warn_of_problems(history: History, replayed: Sequence[Replayed]) -> None:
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
