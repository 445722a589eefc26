"""The risk and the cautions of a row of `advice`, in whole sentences."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from hindsight.analysis.advice.model import RESOURCE_NAMES, RESOURCES, HpaTarget, Sizing
from hindsight.analysis.advice.rounding import written
from hindsight.analysis.units import (
    DAY_US,
    HOUR_US,
    MINUTE_US,
    format_bytes,
    format_duration,
    format_instant,
    format_millicores,
    from_micros,
    plural,
)
from hindsight.jobs.advice.containers import JOB_KINDS, Container
from hindsight.jobs.advice.evidence import Evidence, Record
from hindsight.jobs.advice.surroundings import Surroundings, is_keda
from hindsight.jobs.recommend.caveats import POOR_COVERAGE


def _percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def _duration(micros: int) -> str:
    return format_duration(timedelta(microseconds=micros))


def risk(
    sizing: Sizing, record: Record | None, profile: str, cpu_above: float | None
) -> tuple[float | None, str]:
    """The back-tested share that bears best on the advice, and what it is the share of."""
    resource, name = sizing.facts.resource, RESOURCE_NAMES[sizing.facts.resource]
    if record and sizing.request == sizing.facts.request and record.own_shortfall_share is not None:
        share: float | None = record.own_shortfall_share
        outcome = _outcome(resource, record.own_shortfall_share, record.own_days)
        text = f"In the back-test, the {name} requests that it really had {outcome}."
    elif record and (share := record.shortfall_share) is not None:
        outcome = _outcome(resource, share, record.days)
        tested = f"the changing {name} requests of {record.method} ({profile})"
        text = f"In the back-test, {tested} {outcome}."
        if sizing.next_request < record.request:
            text += " The advice is lower than those, so its risk may be higher."
    else:
        share, text = None, f"The {name} advice was not back-tested."
    return share, " ".join([text, *_against_the_window(sizing, cpu_above)])


def _outcome(resource: str, share: float, days: int | None) -> str:
    tested = plural(days or 0, "day")
    if resource == "cpu":
        return f"fell short in {_percent(share)} of the samples of {tested}"
    return f"fell short on {round(share * (days or 0))} of {tested}"


def _against_the_window(sizing: Sizing, cpu_above: float | None) -> Iterator[str]:
    resource, peak = sizing.facts.resource, sizing.facts.peak
    amount = written(resource, sizing.next_request)
    advised = f"A {RESOURCE_NAMES[resource]} request of {amount}"
    if peak is not None and resource == "memory":
        place = "covers" if sizing.next_request >= peak else "is under"
        yield f"{advised} {place} the peak of {format_bytes(peak)}."
    elif peak is not None and cpu_above is not None:
        yield f"{advised} covers {_covered(cpu_above)} of past samples."


def _covered(above: float) -> str:
    return "over 99.9%" if 0 < above < 0.001 else _percent(1 - above)


def data_cautions(evidence: Evidence, container: Container) -> Iterator[str]:
    usage = evidence.usage
    first_us, last_us = usage.span(container.id, *RESOURCES)
    if lacking := [name for name in RESOURCES if not evidence.enough(container, name)]:
        samples = max(int(usage.samples[name][container.id]) for name in lacking)
        start_us, end_us = usage.span(container.id, *lacking)
        had = f"{plural(samples, 'sample')} over {_duration(end_us - start_us)}"
        yield (
            f"There is not enough data for {' and '.join(RESOURCE_NAMES[n] for n in lacking)}: "
            f"{had if samples else 'no samples'}, where --min-history asks for "
            f"{format_duration(evidence.settings.min_history)}."
        )
    if container.ended:
        yield f"It was last seen at {format_instant(from_micros(container.last_seen_us))}."
    if container.ended or len(lacking) == len(RESOURCES):
        return
    if last_us - first_us < 7 * DAY_US:
        span = _duration(last_us - first_us)
        yield f"It has only {span} of history, so a weekly peak may be missing."
    if container.workload.kind not in JOB_KINDS:
        step_us = max(HOUR_US, int(usage.step_us[container.id]))
        coverage = usage.hours_seen[container.id] * step_us / (usage.end_us - first_us)
        if coverage < POOR_COVERAGE:
            yield f"It has samples in only {coverage:.0%} of its hours; other peaks are unknown."
    if (step_us := int(usage.step_us[container.id])) > 5 * MINUTE_US:
        yield f"Its samples are {_duration(step_us)} apart, which hides short peaks."


def memory_cautions(container: Container, sizing: Sizing) -> Iterator[str]:
    facts = sizing.facts
    if container.last_kill:
        yield (
            f"It was OOM-killed {plural(container.oom_kills, 'time')}, last at "
            f"{format_instant(container.last_kill)}, so its memory is not shrunk, and its real "
            "need is unknown."
        )
    elif container.process_kills:
        kills = plural(container.process_kills, "process", "processes")
        yield f"The OOM killer took {kills} inside it, so its memory is not shrunk."
    if facts.cache_heavy:
        yield (
            f"Its working set of {format_bytes(facts.peak or 0)} is mostly page cache, since its "
            f"RSS peaks at {format_bytes(container.peak_rss or 0)}. It may do with less, at the "
            "cost of more disk reads."
        )
    if facts.growing:
        yield "Its memory is growing or leaking, so any request will be outgrown."
    if sizing.limit and facts.limit and sizing.limit < facts.limit:
        yield "Its memory limit falls. Check any heap size that is set from it, or beside it."


def cpu_cautions(evidence: Evidence, container: Container, sizing: Sizing) -> Iterator[str]:
    if sizing.facts.throttled:
        share = container.throttled_share
        sign = (
            "It often runs at its CPU limit, and is probably throttled"
            if share is None
            else f"It was throttled in {share:.0%} of CPU periods"
        )
        yield f"{sign}, so its usage understates its need. Its request is not shrunk."
    spike = evidence.start_up(container) if sizing.request else None
    if spike and sizing.changes and spike[0] > sizing.next_request:
        yield (
            f"It takes {format_millicores(spike[0])} at start-up, so it may start more slowly on a "
            "busy node. Check its probes, or give it a start-up boost."
        )


def pod_cautions(
    container: Container,
    sizings: Mapping[str, Sizing],
    around: Surroundings,
    moved: Mapping[HpaTarget, int],
) -> Iterator[str]:
    changed = [sizing for sizing in sizings.values() if sizing.changes]
    if around.hpa and any(sizing.request for sizing in sizings.values()):
        yield from _hpa_cautions(container, around, around.hpa.name, moved)
    if not changed:
        return
    if unset := [RESOURCE_NAMES[s.facts.resource] for s in changed if not s.facts.request]:
        yield f"No request for {' or '.join(unset)} is {'set' if container.declared else 'known'}."
    if not container.declared and any(s.next_request > (s.facts.request or 0) for s in changed):
        yield "Its limits are not known. Raise any that is under its new request."
    if around.vpa:
        yield f"The VPA {around.vpa} sets its requests, and will overrule these."


def _hpa_cautions(
    container: Container, around: Surroundings, hpa: str, moved: Mapping[HpaTarget, int]
) -> Iterator[str]:
    targets = [t for t in around.hpa_targets if t.container in (None, container.name)]
    if not targets:
        yield f"The HPA {hpa} scales it on other metrics, which its requests do not move."
    for target in targets:
        name = RESOURCE_NAMES[target.resource]
        scales = f"The HPA {hpa} scales on its {name} request"
        if target in moved:
            yield (
                f"{scales}: move its target from {target.percent}% to {moved[target]}% in the "
                "same change, so that it scales at the same usage."
            )
        elif not (container.requests[target.resource] or container.declared):
            yield f"{scales}, which is not known, so none is advised."
        elif not container.requests[target.resource]:
            yield f"{scales}, so the HPA's behaviour changes once one is set."
        elif is_keda(hpa):
            yield f"{scales}, and KEDA owns its target, so the request is not shrunk."
        elif target.percent is None:
            yield f"The metrics of the HPA {hpa} are unknown, so its CPU request is not shrunk."
        else:
            yield f"{scales}, at {target.percent}%, so a smaller one would only add replicas."
