"""What the replays reach: today, right-sized, tuned and both, and VPA in each mode."""

from dataclasses import dataclass
from datetime import timedelta

from hindsight.analysis.tolerances import MOST_REPLAY_ERROR
from hindsight.analysis.units import plural
from hindsight.reports.costs import Costs, per_month
from hindsight.reports.results import Results, Row
from hindsight.reports.wording import UNKNOWN, length, number, share, signed

_FOUR = {
    "today": ("Today", ""),
    "right-sized": ("Right-sized", "By right-sizing"),
    "tuned": ("Thresholds tuned", "By tuning the autoscaler"),
    "both": ("Both", "By right-sizing and tuning"),
}
# From the paper saving down to what is left of it.
GAP = {
    "paper_saving": "Idle requests, on paper",
    "kept_as_headroom": "Kept as headroom above usage",
    "taken_by_hpas": "Requested again by HPAs’ replicas",
    "left_on_nodes": "Freed, but on nodes that stay",
    "committed": "Paid anyway, as committed spend",
    "saving": "Saved, as nodes go",
}


@dataclass(frozen=True)
class Scenario:
    """A row of `headline`. Where money would be invented, it counts node-hours."""

    row: Row
    today: Row
    costs: Costs
    committed: float  # The part of its saving that the committed spend pays for anyway.

    @property
    def priced(self) -> bool:
        """The replay's own days may lack the prices that the whole window has."""
        return self.costs.priced and self.today["cost"] is not None

    @property
    def cash(self) -> float:
        """What leaves the bill. Only if it is `priced`, and has a `gain`."""
        return round(float(self.row["saving"] - self.committed), 9)

    @property
    def name(self) -> str:
        figure: str = self.row["figure"]
        return _FOUR[figure][0] if figure in _FOUR else f"VPA, {figure.removeprefix('vpa-')}"

    @property
    def how(self) -> str:
        return _FOUR[self.row["figure"]][1]

    @property
    def hours(self) -> float:
        return float((self.row["end_time"] - self.row["start_time"]) / timedelta(hours=1))

    @property
    def freed(self) -> float | None:
        before, after = self.today["node_hours"], self.row["node_hours"]
        return None if before is None or after is None else before - after

    @property
    def gain(self) -> float | None:
        """What it saves, as a share of today."""
        if self.priced:
            gain: float | None = self.row["saving_share"]
            return gain
        return None if self.freed is None else self.freed / (self.today["node_hours"] or 1)

    @property
    def merit(self) -> tuple[float, float]:
        return self.cash if self.priced else 0, round(self.gain or 0, 9)

    @property
    def way_down(self) -> dict[str, float]:
        """The parts of `GAP`."""
        amounts = self.row | {"committed": self.committed, "saving": self.cash}
        return {part: amounts[part] for part in GAP}

    @property
    def duration(self) -> str:
        return length(timedelta(hours=self.hours))

    @property
    def period(self) -> str:
        is_monthly = self.priced and per_month(0, self.hours) is not None
        return "a month" if is_monthly else f"in {self.duration}"

    def money(self, amount: float | None) -> str:
        """In `period`."""
        monthly = per_month(amount, self.hours)
        return self.costs.money(amount if monthly is None else monthly)

    @property
    def size(self) -> str:
        if self.priced:
            return self.money(self.row["cost"])
        return UNKNOWN if self.freed is None else f"{number(self.row['node_hours'])} node-hours"

    @property
    def change(self) -> str:
        """`−12%`; empty for today itself."""
        if self.row is self.today or self.gain is None:
            return ""
        return signed(share(-self.gain, 1))

    @property
    def evictions(self) -> str:
        evicted = self.row["pods_evicted"]
        if self.hours < 24:
            return plural(evicted, "eviction")
        return f"{_daily(evicted, self.hours)} evictions a day"

    @property
    def churn(self) -> str:
        removed, evicted = self.row["nodes_removed"], self.row["pods_evicted"]
        if removed is None:
            return ""
        if self.hours < 24:
            return f"{plural(removed, 'node')} removed, {plural(evicted, 'pod')} evicted"
        removed, evicted = (_daily(count, self.hours) for count in (removed, evicted))
        return f"{removed} nodes removed and {evicted} pods evicted a day"


def _daily(count: int, hours: float) -> str:
    rate = count * 24 / hours
    return number(round(rate, 1) if rate >= 1 else rate)


def _committed(results: Results, rows: list[Row]) -> dict[str, float]:
    """By figure."""
    if not (rows and (per_hour := results.settings.get("committed-spend"))):
        return {}
    above = {row["scenario"]: row["cost"] for row in results.rows("replay_cash", per_hour=per_hour)}
    today = above.get(rows[0]["scenario"], 0)
    return {
        row["figure"]: round(row["saving"] - (today - above.get(row["scenario"], 0)), 9)
        for row in rows
        if row["saving"] is not None
    }


class Headline:
    def __init__(self, results: Results, costs: Costs) -> None:
        rows = results.table("headline")
        committed = _committed(results, rows)
        self.all = [Scenario(row, rows[0], costs, committed.get(row["figure"], 0)) for row in rows]
        self.four = [each for each in self.all if each.row["figure"] in _FOUR]
        self.options = [each for each in self.four[1:] if each.gain is not None]
        self.calibration = next(iter(results.table("replay_calibration")), None)
        self.recommendation = next(iter(results.table("replay_recommendation")), None)

    @property
    def best(self) -> Scenario | None:
        """By cash, then by what it frees. Of equals the first, which changes least."""
        saving = [each for each in self.options if each.merit > (0, 0)]
        return max(saving, key=lambda each: each.merit, default=None)

    @property
    def saving_per_month(self) -> float | None:
        """The money that can really be saved. None from a replay of under a day."""
        if not (self.options and self.options[0].priced):
            return None
        return per_month(best.cash if (best := self.best) else 0, self.options[0].hours)

    @property
    def right_sized(self) -> Scenario | None:
        """Only if the way from its paper saving to its real one is known, in real money."""
        known = (e for e in self.four if all(e.row.get(part, 0) is not None for part in GAP))
        return next((each for each in known if each.priced), None)

    @property
    def is_checked(self) -> bool:
        return bool(self.calibration and self.calibration["verdict"] == "close")

    @property
    def trust(self) -> tuple[str, bool] | None:
        """A sentence, and whether it reassures."""
        if not (row := self.calibration):
            return None
        if row["verdict"] == "unchecked" or row["node_hours_error"] is None:
            return "History cannot check it, so its savings are rough.", False
        worst = max(abs(row["node_hours_error"]), abs(row["cost_error"] or 0))
        text = f"{share(worst, 1)} off what really happened"
        if not self.is_checked:
            if worst <= MOST_REPLAY_ERROR:
                launches = row["nodes_launched"], row["observed_nodes_launched"]
                text = "It launches {:,} nodes where history has {:,}".format(*launches)
            return f"{text}, so its savings are rough.", False
        doubts = []
        if (error := abs(row["launches_error"] or 0)) > MOST_REPLAY_ERROR:
            doubts.append(f"Its launches are {share(error, 1)} off, so its churn is rough.")
        if any(each.row["saving_is_ceiling"] for each in self.options):
            doubts.append("Some constraints are unseen, so savings are a ceiling.")
        return " ".join([f"{text}.", *doubts]), not doubts
