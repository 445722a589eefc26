"""What to know before acting on a recommendation: per row, and once for the whole run."""

from collections.abc import Iterator, Sequence

from hindsight.analysis.advice.model import RESOURCE_NAMES
from hindsight.analysis.units import (
    MINUTE_US,
    format_bytes,
    format_instant,
    from_micros,
    plural,
)
from hindsight.jobs.console import log
from hindsight.jobs.phrases import some_of
from hindsight.jobs.recommend.feeding import FedHistory
from hindsight.jobs.recommend.findings import Facts, Finding
from hindsight.jobs.recommend.objects import UNKNOWN_KIND

POOR_COVERAGE = 0.9
SPARSE_US = 3 * MINUTE_US // 2


def is_sparse(facts: Facts) -> bool:
    return facts.step_us >= SPARSE_US


def caveats(finding: Finding) -> Iterator[str]:
    facts, name = finding.facts, RESOURCE_NAMES[finding.resource]
    coverage = facts.coverage(finding.resource)
    if finding.reason == "no-samples":
        yield f"There are no {name} samples, so this is only VPA's floor or cap. Do not apply it."
    elif finding.resource == "memory" and not (
        facts.samples["memory"] or facts.container.checkpoint
    ):
        yield "There are no memory samples; this rests on OOM kills alone, and may be far too low."
    elif coverage is not None and coverage < POOR_COVERAGE:
        yield f"Samples cover only {coverage:.0%} of its pods' time; peaks in the gaps are unknown."
    if finding.reason != "no-samples" and finding.low_confidence:
        factor = finding.upper.factor
        how = "unlimited" if factor == float("inf") else f"multiplied by {factor:,.1f}"
        yield f"Confidence is low, so the upper bound is {how}. Do not sum it or use it as a limit."
    if finding.resource == "memory":
        yield from _reasons_not_to_shrink(facts, finding.target.value)
    if facts.container.checkpoint:
        yield "It starts from an imported checkpoint."
    if facts.container.workload.kind == UNKNOWN_KIND:
        yield "The workload's kind is not known."


def _reasons_not_to_shrink(facts: Facts, target: int) -> Iterator[str]:
    if facts.ignored_peak > target:
        yield "A pod's memory window opened with a sample of 0 bytes, so"
        yield f"VPA ignores its later peak of {format_bytes(facts.ignored_peak)}."
    if facts.oom_kills:
        limit = facts.newest.memory_limit if facts.newest else None
        killed = f"It was OOM-killed {plural(facts.oom_kills, 'time')}, yet the target is"
        if limit and target <= limit:
            yield f"{killed} within its limit of {format_bytes(limit)}. Do not shrink it."
        elif target < (facts.request("memory") or 0):
            yield f"{killed} under its request. Do not shrink it."


def warn(history: FedHistory, all_facts: Sequence[Facts], found: Sequence[Finding]) -> None:
    """Say each kind of trouble once."""
    for resource, name in RESOURCE_NAMES.items():
        empty = [f.facts for f in found if f.resource == resource and f.reason == "no-samples"]
        if empty:
            log.warning(
                f"There are no {name} samples for {_named(empty)}, so the {name} figures are only "
                "VPA's floor or cap, with the reason no-samples. Do not apply them; add history."
            )
    memory = (finding for finding in found if finding.resource == "memory")
    if unsafe := [f.facts for f in memory if any(_reasons_not_to_shrink(f.facts, f.target.value))]:
        log.warning(
            f"The memory target is too low to trust for {_named(unsafe)}, after an OOM kill or a "
            "peak that VPA passes over. Do not shrink them; `hindsight explain` says why."
        )
    _warn_of_inputs(history, all_facts, found)
    _warn_of_forgotten(history, all_facts)


def _warn_of_inputs(
    history: FedHistory, all_facts: Sequence[Facts], found: Sequence[Finding]
) -> None:
    unsampled = [
        f for f in all_facts if f.running and not f.is_known and not f.container.policy.off
    ]
    if unsampled and found:
        log.warning(
            f"There is no recommendation for {_named(unsampled)}, for lack of any sample. Unless "
            "their pods have not started, `hindsight doctor` shows what is not scraped."
        )
    if sparse := [f for f in all_facts if f.is_known and is_sparse(f)]:
        log.warning(
            f"The samples of {_named(sparse)} are more than a minute apart, which can lower VPA's "
            "confidence and widen its bounds. --hold-samples repeats each for its whole step."
        )
    if loaded := [facts for facts in all_facts if facts.container.checkpoint]:
        log.warning(
            f"Imported checkpoints stand in for the history of {_named(loaded)}, up to their last "
            "sample. --ignore-checkpoints uses stored samples alone."
        )
    if not history.flags.per_vpa_config and (
        own := [f for f in all_facts if f.container.policy.per_vpa]
    ):
        log.warning(
            f"The policies of {_named(own)} set their own OOM bump or memory windows, which VPA "
            "ignores without --feature-gates=PerVPAConfig=true. Give that flag if yours has it."
        )


def _warn_of_forgotten(history: FedHistory, all_facts: Sequence[Facts]) -> None:
    moment = history.moment
    remembered = {facts.container.workload for facts in all_facts if facts.is_known}
    forgotten = {
        workload: last_us
        for workload, (_, last_us) in history.objects.workloads.items()
        if last_us and moment.start_us <= last_us <= moment.now_us and workload not in remembered
    }
    # Workloads end all the time. It is trouble only if little else is left.
    if len(forgotten) > len(remembered):
        log.warning(
            f"By {format_instant(from_micros(moment.now_us))}, VPA would have forgotten, or never "
            f"sampled, {plural(len(forgotten), 'workload')} ({some_of(forgotten)}). Their last "
            f"sample is of {format_instant(from_micros(max(forgotten.values())))}; --at gives the "
            "recommendations of an earlier time."
        )


def _named(all_facts: Sequence[Facts]) -> str:
    names = [f"{facts.container.workload.title}/{facts.container.name}" for facts in all_facts]
    return f"{plural(len(names), 'container')} ({some_of(names)})"
