"""The first screen: what it says, its figures, and how far to trust them."""

from collections.abc import Sequence

from hindsight.reports.capacity import WELL_KNOWN, Breakdown, breakdowns
from hindsight.reports.caveats import Caveat, caveats
from hindsight.reports.costs import Costs
from hindsight.reports.figures import figures
from hindsight.reports.headline import Headline
from hindsight.reports.results import Results
from hindsight.reports.wording import HOUR_UNITS, IN_A_SENTENCE, number, share

_MOST_HOLES = 10


class Overview:
    """One run at a glance. The pages, the summaries and the metrics all take it from here."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.breakdowns = breakdowns(results)
        self.leading = [each for each in self.breakdowns if each.resource != "gpu"]
        self.costs = Costs(results.rows("price_sources"), results.row("savings"))
        self.coverage = results.rows("coverage", most=_MOST_HOLES)
        self.headline = Headline(results, self.costs)
        self.advice = results.row("advice_totals")
        self.sentences = _sentences(self.leading)
        self.figures = figures(results, self.breakdowns, self.costs, self.headline)
        self.caveats = list(caveats(results, self.leading, self.costs, self.coverage))
        if self.costs.sources and (trust := self.headline.trust):
            self.caveats.append(Caveat("Replay", *trust))

    @property
    def hours(self) -> float:
        """The time that has data."""
        return max((each.totals["hours"] for each in self.leading), default=0)


def _sentences(breakdowns: Sequence[Breakdown]) -> list[str]:
    """A sentence for CPU, and one for memory."""
    sentences: list[str] = []
    for each in breakdowns:
        name, totals = IN_A_SENTENCE[each.resource], each.totals
        at_least = "at least " * (each.measured < WELL_KNOWN)
        if each.on_nodes:
            text = f"Pods requested {share(totals['requested'], totals['capacity'])} of the {name}"
            if each.used is not None:
                text += f" and used {at_least}{share(each.used, totals['capacity'])}"
        elif each.idle is not None and totals["requested"]:
            idle = share(each.idle, totals["requested"])
            text = f"{at_least.capitalize()}{idle} of the requested {name} sat idle"
        elif amount := each.used or totals["requested"]:
            verb = "used" if each.used else "requested"
            text = f"Pods {verb} {number(amount)} {HOUR_UNITS[each.resource]} of {name}"
        else:
            continue
        if sentences and sentences[0].startswith("Pods "):
            text = text.replace("Pods ", "They ")
        sentences.append(f"{text}.")
    return sentences
