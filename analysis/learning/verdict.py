"""Whether `learned` won a back-test, in a sentence."""

from hindsight.analysis.learning.scores import is_as_safe
from hindsight.analysis.learning.tally import Tally
from hindsight.analysis.vpa.buckets import Resource

# A few quiet days prove nothing, and a smaller saving is lost when advice is rounded.
_LEAST_DAYS = 3
_LEAST_SAVING = 0.01


def verdict(resource: Resource, learned: Tally, vpa: Tally) -> tuple[bool, str]:
    """It must reserve less than VPA, with no more shortfall on any score."""
    if vpa.container_days.max(initial=0) < _LEAST_DAYS or not vpa.reserved.sum():
        return False, f"Not offered: no container was scored on {_LEAST_DAYS} days or more."
    saving = 1 - learned.reserved.sum() / vpa.reserved.sum()
    reserved = f"reserved {abs(saving):.1%} {'more' if saving < 0 else 'less'} than VPA"
    if not is_as_safe(resource, learned, vpa):
        return False, f"Not offered: it {reserved}, and {_worse_score(resource, learned, vpa)}."
    if saving < _LEAST_SAVING:
        return False, f"Not offered: it {reserved}, and must save {_LEAST_SAVING:.0%}."
    return True, f"Offered: it {reserved}, with no more shortfall."


def _worse_score(resource: Resource, learned: Tally, vpa: Tally) -> str:
    if learned.short.sum() <= vpa.short.sum():
        own, rival = learned.excess.sum(), vpa.excess.sum()
        return f"fell short by {own:,.2f} core-hours against VPA's {rival:,.2f}"
    own, rival = learned.short.sum(), vpa.short.sum()
    counted = "samples" if resource == "cpu" else "container-days"
    return f"fell short in {own:,.0f} of the {counted} against VPA's {rival:,.0f}"
