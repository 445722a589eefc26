"""One setting from a sweep, among those that can really be set; or why there is none."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from hindsight.analysis.replay.choice import best, gains
from hindsight.analysis.units import DAY_US, plural
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.calibration import Calibration, Row
from hindsight.jobs.replay.changes import Change, NotOffered, change_to
from hindsight.jobs.replay.detection import Today
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.replayed import Replayed, left_pending
from hindsight.jobs.replay.settings import NONE, TITLES, ChoiceSettings
from hindsight.jobs.replay.stage import Stage
from hindsight.reports.wording import length, money, number, sentence, share


@dataclass(frozen=True)
class Pick:
    """The best setting, however far the replay can be trusted."""

    chosen: Replayed | None  # May be the baseline. None if nothing keeps to the limit.
    change: Change | None
    tried: int  # The settings, besides today's, that could be set.
    passed_over: Counter[str]  # Scenarios by why, as a clause.


def days(history: History) -> float:
    return (history.inputs.end - history.inputs.start) / DAY_US


def pick(
    stage: Stage, replayed: Sequence[Replayed], baseline: Replayed, choice: ChoiceSettings
) -> Pick:
    limit = choice.max_evictions_per_day

    def calm_enough(each: Replayed) -> bool:
        return limit is None or each.result.evictions <= limit * days(stage.history) + 1e-9

    allowed: list[tuple[Replayed, Change]] = []
    tried, passed_over = 0, Counter[str]()
    for each in replayed:
        if each.scenario == baseline.scenario:
            continue
        try:
            change = change_to(each.scenario, baseline.scenario, stage.today, stage.history)
        except NotOffered as why:
            passed_over[str(why)] += 1
            continue
        tried += 1
        if left_pending(each, baseline, stage.history):
            passed_over["leaving pods pending"] += 1
        elif each.first.unpriced_node_hours > baseline.first.unpriced_node_hours:
            passed_over["running nodes that have no price"] += 1
        elif not calm_enough(each):
            passed_over["evicting more than the limit"] += 1
        elif gains(each.point, baseline.point) or not calm_enough(baseline):
            allowed.append((each, change))
    if allowed:
        return Pick(*allowed[best([each.point for each, _ in allowed])], tried, passed_over)
    return Pick(baseline if calm_enough(baseline) else None, None, tried, passed_over)


def doubts(history: History, calibration: Calibration, baseline: Replayed | None) -> list[str]:
    """What keeps a saving from being relied on, as clauses."""
    found = [calibration.doubt] if calibration.doubt else []
    if history.prices_assumed:
        found.append("prices are only assumed")
    elif baseline and not baseline.priced:
        found.append("no node has a price")
    return found


def recommendation(
    stage: Stage, replayed: Sequence[Replayed], calibration: Calibration, choice: ChoiceSettings
) -> Row:
    """The row of `replay_recommendation`."""
    history, today = stage.history, stage.today
    baseline = next((each for each in replayed if each.scenario.is_baseline), None)
    row = {
        "verdict": "withheld",
        "autoscaler": today.autoscaler,
        "platform": today.platform,
        "saving_is_ceiling": history.assumptions.constraints_unseen,
        "currency": history.currency,
        "max_evictions_per_day": choice.max_evictions_per_day,
        **(_rates(baseline, history, "baseline_") if baseline else {}),
    }
    if (found := doubts(history, calibration, baseline)) or baseline is None:
        cure = _cure(history, calibration, baseline)
        return row | {"reason": f"The recommendation is withheld: {'; '.join(found)}.{cure}"}
    picked = pick(stage, replayed, baseline, choice)
    if picked.chosen is None or not picked.tried:
        return row | {"reason": _why_nothing(picked, row)}
    saving = baseline.first.cost - picked.chosen.first.cost
    row |= {
        "scenario": picked.chosen.scenario.name,
        "saving": saving,
        "saving_share": saving / baseline.first.cost if baseline.first.cost else None,
        **_rates(picked.chosen, history),
    }
    if (change := picked.change) is None:
        reason = (
            f"Keep today's settings: of {plural(picked.tried, 'other')} that could be set, none is "
            f"clearly cheaper, or calmer for the same money.{_passed_over(picked)}"
        )
        return row | {"verdict": "keep", "reason": reason}
    said = [_price_of(row, change, picked.chosen, baseline, history), *change.cautions]
    said += _cautions(row, stage.today, calibration)
    return row | {
        "verdict": "change",
        "reason": " ".join(said) + _passed_over(picked),
        "settings": json.dumps(change.settings),
        "paste": change.paste,
        "paste_format": change.paste_format,
        "patches": json.dumps(change.patches) if change.patches else None,
    }


def _cautions(row: Row, today: Today, calibration: Calibration) -> Iterator[str]:
    if row["saving_is_ceiling"] and row["saving"] > 0:
        yield "Constraints such as affinity could not be seen, so the saving is a ceiling."
    if calibration.churn_is_rough:
        yield "The baseline's launches are over 10% off history's, so the churn is rough."
    if today.source == "assumed":
        yield f"That {TITLES[today.autoscaler]} runs here is only assumed."


def _rates(replayed: Replayed, history: History, prefix: str = "") -> Row:
    return {
        f"{prefix}evictions_per_day": replayed.result.evictions / days(history),
        f"{prefix}removals_per_day": replayed.result.removals / days(history),
    }


def _cure(history: History, calibration: Calibration, baseline: Replayed | None) -> str:
    cures = []
    if calibration.row["verdict"] == "off":
        cures.append("give today's settings with `hindsight import manifests` or --today")
    elif calibration.doubt and not (baseline and baseline.scenario.kind == NONE):
        cures.append("pull or import the history of nodes")
    if history.prices_assumed:
        cures.append("give prices with `hindsight import prices`")
    return f" {sentence(', and '.join(cures))}." if cures else ""


def _passed_over(picked: Pick) -> str:
    parts = [f"{count:,} for {why}" for why, count in picked.passed_over.items()]
    return f" Scenarios passed over: {listed(parts)}." if parts else ""


def _why_nothing(picked: Pick, row: Row) -> str:
    if picked.tried:
        why = (
            f"no setting that was tried keeps to {number(row['max_evictions_per_day'])} evictions "
            f"a day, and today's make {number(row['baseline_evictions_per_day'])}. Raise "
            "--max-evictions-per-day, or --vary towards longer waits"
        )
    else:
        why = "the sweep tried no other setting of today's autoscaler that can be set here"
    return f"The recommendation is withheld: {why}.{_passed_over(picked)}"


def _price_of(
    row: Row, change: Change, chosen: Replayed, baseline: Replayed, history: History
) -> str:
    saving, span = row["saving"], length(timedelta(days=days(history)))
    amount = f"{money(abs(saving), history.currency)} in {span}"
    if row["saving_share"] is not None:
        amount += f" ({share(abs(row['saving_share']), 1)})"
    if abs(saving) < 1e-9:
        effect = "costs the same"
    elif saving > 0:
        effect = f"saves {'at most ' * row['saving_is_ceiling']}{amount}"
    else:
        effect = f"costs {amount} more, to keep evictions down"
    waits = (number(each.first.pod_pending_seconds / 60) for each in (baseline, chosen))
    return (
        f"Set {listed(f'{name}={value}' for name, value in change.settings.items())}. It {effect}. "
        f"Evictions a day go from {number(row['baseline_evictions_per_day'])} to "
        f"{number(row['evictions_per_day'])}, nodes removed a day from "
        f"{number(row['baseline_removals_per_day'])} to {number(row['removals_per_day'])}, and "
        f"the minutes that pods wait from {' to '.join(waits)}."
    )
