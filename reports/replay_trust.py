"""How the replay of today's settings compares with what really happened."""

import json
from typing import NamedTuple

from hindsight.reports.results import Row
from hindsight.reports.wording import money, number, share

_CLOSE = 0.1


class Calibration(NamedTuple):
    text: str
    sound: bool


def calibration(baseline: Row | None) -> Calibration:
    """From the baseline's row of `replays`."""
    if baseline is None or not baseline.get("observed_node_hours"):
        return Calibration("No real nodes are known, so nothing checks the replay.", False)
    hours, real_hours = baseline["node_hours"], baseline["observed_node_hours"]
    cost, real_cost = baseline["cost"], baseline["observed_cost"]
    errors = [hours / real_hours - 1]
    parts = [f"{number(hours)} node-hours against {number(real_hours)} ({_signed(errors[0])})"]
    if cost is not None and real_cost:
        errors.append(cost / real_cost - 1)
        amounts = (money(amount, baseline["currency"]) for amount in (cost, real_cost))
        parts.append(f"{' against '.join(amounts)} ({_signed(errors[1])})")
    launches = baseline["nodes_launched"], baseline["observed_nodes_launched"]
    parts.append("launches {:,} against {:,}".format(*launches))
    text = f"The baseline against what really happened: {'; '.join(parts)}."
    replayed = json.loads(baseline["settings"])["autoscaler"]
    if replayed not in ("none", baseline["observed_autoscaler"]):
        text += " Nothing shows that Karpenter ran there, so the gap may be that of moving to it."
        return Calibration(text, False)
    if max(map(abs, errors)) > _CLOSE:
        text += f" That is off by more than {_CLOSE:.0%}, so take the differences as rough."
        return Calibration(text, False)
    return Calibration(text, True)


def _signed(error: float) -> str:
    return ("+" if round(error, 8) > 0 else "") + share(error, 1)
