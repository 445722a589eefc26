"""The sweep: what each setting would have cost, and what it would have disturbed."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from markupsafe import Markup

from hindsight.analysis.units import plural
from hindsight.reports.charts import Dot, front_chart
from hindsight.reports.costs import Costs
from hindsight.reports.figures import Figure
from hindsight.reports.overview import Caveat
from hindsight.reports.replay_trust import Calibration, calibration
from hindsight.reports.results import Row
from hindsight.reports.wording import UNKNOWN, length, money, share

_LABEL = "Saving that a replay reaches"

_MONTH = timedelta(hours=730)
_SHORTEST_TO_EXTRAPOLATE = timedelta(days=1)
_MOST_TEAMS = 2


@dataclass(frozen=True)
class Sweep:
    rows: list[Row]  # Of `replays`.
    costs: Costs

    @cached_property
    def baseline(self) -> Row | None:
        return next((row for row in self.rows if row["is_baseline"]), None)

    @property
    def trust(self) -> Calibration:
        return calibration(self.baseline, with_money=self.priced)

    @property
    def priced(self) -> bool:
        """False where money would be invented. Costs are then shares of the first row's."""
        return self.costs.priced or not self.costs.sources

    @property
    def duration(self) -> timedelta:
        duration: timedelta = self.rows[0]["end_time"] - self.rows[0]["start_time"]
        return duration

    def money(self, amount: float | None) -> str:
        whole = self.rows[0]["cost"]
        if not self.priced:
            return share(amount, whole)
        return money(amount, self.rows[0]["currency"], cents_below=1 if whole >= 1000 else 100)

    def saving(self, row: Row) -> str:
        if row["is_baseline"]:
            return ""
        return "tie" if row["cost_against_baseline"] == "tie" else self.money(row["saving"])

    def setting(self, row: Row) -> str:
        settings = json.loads(row["settings"])
        policy, wait = (settings.get(n) for n in ("consolidationPolicy", "consolidateAfter"))
        return f"{policy} after {wait}" if policy and wait else "As each NodePool has it"

    def teams(self, row: Row) -> str:
        counts = list(json.loads(row["evictions_by_team"]).items())
        named = [f"{team} {count:,}" for team, count in counts[:_MOST_TEAMS]]
        return ", ".join(named + ["…"] * (len(counts) > _MOST_TEAMS)) or UNKNOWN

    @cached_property
    def chart(self) -> Markup:
        """Dots are numbered as the table's rows are. Those that coincide share a label."""
        scale = 1 if self.priced else 100 / (self.rows[0]["cost"] or 1)
        width = max(row["churn"] for row in self.rows) or 1
        height = max(row["cost"] for row in self.rows) - min(row["cost"] for row in self.rows) or 1
        crowds: dict[tuple[int, int], list[int]] = defaultdict(list)
        for place, row in enumerate(self.rows):
            crowds[round(12 * row["churn"] / width), round(8 * row["cost"] / height)].append(place)
        labels = {places[0]: ", ".join(str(p + 1) for p in places) for places in crowds.values()}
        dots = [
            Dot(
                row["churn"],
                row["cost"] * scale,
                labels.get(n, ""),
                row["pareto"],
                row["is_baseline"],
            )
            for n, row in enumerate(self.rows)
        ]
        return front_chart(
            dots,
            across="nodes removed + pods evicted",
            unit=f"cost, {self.rows[0]['currency'] if self.priced else '% of the first row'}",
            about="Cost against churn for each setting; the figures are in the table",
        )

    @property
    def caveat(self) -> Caveat:
        return Caveat("Replay", self.trust.brief, self.trust.sound)

    @cached_property
    def figure(self) -> Figure | None:
        """Against the baseline where Karpenter ran; elsewhere against the nodes that really did.

        A setting that leaves more pods without a node is cheap for the wrong reason. A share of
        assumed prices is no finding, so without prices there is no figure.
        """
        today = self.baseline
        if today is None or not today["observed_cost"] or not self.priced:
            return None
        sound = [r for r in self.rows if r["pods_pending_at_end"] <= today["pods_pending_at_end"]]
        best = min(sound, key=lambda row: (row["cost"], row["churn"]))
        if today["observed_autoscaler"]:
            whole, saves = today["cost"], best["cost_against_baseline"] == "lower"
            note = f"{self.setting(best)}, against a replay of today’s settings"
            nothing = "No setting that was tried is cheaper than today’s."
        else:
            whole, saves = today["observed_cost"], best["cost"] < today["observed_cost"]
            note = f"At most, under Karpenter ({self.setting(best)})"
            nothing = "Under Karpenter, no setting that was tried costs less than the real nodes."
        if not saves:
            return Figure(
                _LABEL,
                "None",
                second=f"in the last {length(self.duration)}",
                note=nothing,
                tone="plain",
            )
        saving = whole - best["cost"]
        note += f", with {plural(best['pods_evicted'], 'eviction')}."
        if homeless := best["pods_pending_at_end"]:
            note += f" It ends with {plural(homeless, 'pod')} pending."
        period = f"in {length(self.duration)}"
        bound = "" if today["observed_autoscaler"] else "at most "
        second = f"{bound}{share(saving, whole)} of the cost"
        if self.duration >= _SHORTEST_TO_EXTRAPOLATE:
            second += f" · {self.money(saving * (_MONTH / self.duration))} a month"
        return Figure(_LABEL, self.money(saving), period, second, note, "saving")


def sweep_of(rows: list[Row], costs: Costs) -> Sweep | None:
    return Sweep(rows, costs) if rows and all(row["cost"] is not None for row in rows) else None
