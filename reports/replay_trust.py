"""How the replay of today's settings compares with what really happened."""

import json
from typing import NamedTuple

from hindsight.reports.results import Row
from hindsight.reports.wording import money, number, share

_CLOSE = 0.1


class Calibration(NamedTuple):
    text: str
    brief: str
    sound: bool = False


def calibration(baseline: Row | None, *, with_money: bool = True) -> Calibration:
    """From the baseline's row of `replays`."""
    if baseline is None or not baseline.get("observed_node_hours"):
        unchecked = "No real nodes are known, so nothing checks the replay."
        return Calibration(unchecked, unchecked)
    hours, real_hours = baseline["node_hours"], baseline["observed_node_hours"]
    cost, real_cost = baseline["cost"], baseline["observed_cost"]
    errors = [hours / real_hours - 1]
    parts = [f"{number(hours)} node-hours against {number(real_hours)} ({_signed(errors[0])})"]
    if with_money and cost is not None and real_cost:
        errors.append(cost / real_cost - 1)
        amounts = (money(amount, baseline["currency"]) for amount in (cost, real_cost))
        parts.append(f"{' against '.join(amounts)} ({_signed(errors[1])})")
    launches = baseline["nodes_launched"], baseline["observed_nodes_launched"]
    parts.append("launches {:,} against {:,}".format(*launches))
    text = f"The baseline against what really happened: {'; '.join(parts)}."
    if json.loads(baseline["settings"])["autoscaler"] not in (
        "none",
        baseline["observed_autoscaler"],
    ):
        doubt = "Nothing shows that Karpenter ran here, so history cannot check the replay."
        return Calibration(f"{text} {doubt}", doubt)
    worst = max(map(abs, errors))
    brief = f"With today’s settings it is {share(worst, 1)} off what really happened"
    if worst > _CLOSE:
        text += f" That is off by more than {_CLOSE:.0%}, so take the differences as rough."
        return Calibration(text, f"{brief}, so its saving is rough.")
    return Calibration(text, f"{brief}.", sound=True)


def _signed(error: float) -> str:
    return ("+" if round(error, 8) > 0 else "") + share(error, 1)
