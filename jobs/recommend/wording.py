"""A finding in plain words, with the arithmetic. Exact amounts are bare digits, as in kubectl."""

from collections.abc import Iterator, Sequence

from hindsight.analysis.advice.model import RESOURCE_NAMES
from hindsight.analysis.units import (
    HOUR_US,
    SECOND_US,
    format_amount,
    format_bytes,
    format_instant,
    from_micros,
    plural,
    to_micros,
)
from hindsight.analysis.vpa import estimate
from hindsight.analysis.vpa.buckets import FIRST_AMOUNTS, LARGEST_AMOUNT
from hindsight.analysis.vpa.estimate import Figure, Kind
from hindsight.analysis.vpa.recommender import half_life_us
from hindsight.jobs.phrases import listed
from hindsight.jobs.recommend.caveats import is_sparse
from hindsight.jobs.recommend.feeding import FedHistory, Peak
from hindsight.jobs.recommend.findings import checkpoint_share, peak_weight, peaks_in
from hindsight.jobs.recommend.objects import LiveFigures
from hindsight.jobs.recommend.prospects import Prospect
from hindsight.jobs.recommend.surroundings import Surrounded

_TITLES: dict[Kind, str] = {"target": "Target", "lower": "Lower bound", "upper": "Upper bound"}
_TIME_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_MOST_PEAKS = 6


def _when(time_us: int) -> str:
    return format_instant(from_micros(time_us))


def _long(span_us: int) -> str:
    """In words, since `10m` would read as millicores here: `24 hours`, `4 days 8 hours`."""
    seconds = round(span_us / SECOND_US)
    parts: list[str] = []
    for unit, length in _TIME_UNITS.items():
        if unit != "day" or seconds >= 2 * length:
            count, seconds = divmod(seconds, length)
            if count or parts:
                parts.append(plural(count, unit) if count else "")
    return " ".join(parts[:2]).strip() or "0 seconds"


def _ordinal(fraction: float) -> str:
    number = f"{100 * fraction:g}"
    endings = {} if "." in number or number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}
    return number + endings.get(number[-1], "th")


class Explanation:
    def __init__(
        self,
        history: FedHistory,
        surrounded: Surrounded,
        prospects: Sequence[Prospect],
        live: LiveFigures,
    ) -> None:
        self.history, self.flags = history, history.flags
        self.surrounded, finding = surrounded, surrounded.finding
        self.finding, self.facts, self.resource = finding, finding.facts, finding.resource
        self.prospects, self.live = prospects, live
        self.figures: dict[Kind, Figure] = {kind: getattr(finding, kind) for kind in _TITLES}

    def __str__(self) -> str:
        lines = [self._summary()]
        if warnings := " ".join(self.surrounded.cautions()):
            lines.append(f"Take care: {warnings}")
        if boost := self.surrounded.boost:
            lines.append(f"Start-up: {boost} {boost.note or ''}".rstrip())
        if self.finding.reason != "no-samples":
            lines += self._cpu_evidence() if self.resource == "cpu" else self._memory_evidence()
        lines += (f"{title}: {' '.join(self._steps(kind))}" for kind, title in _TITLES.items())
        lines.append(f"Confidence: {' '.join(self._confidence())}")
        if outlook := " ".join(self._outlook()):
            lines.append(f"Outlook: {outlook}")
        return "\n".join(lines)

    def _round(self, amount: int) -> str:
        return format_amount(self.resource, amount)

    def _exact(self, amount: int) -> str:
        return f"{amount}m" if self.resource == "cpu" else str(amount)

    def _both(self, amount: int) -> str:
        if self.resource == "cpu":
            return f"{amount}m"
        return f"{amount} bytes" + (f" ({format_bytes(amount)})" if amount >= 1024 else "")

    def _percentile(self, kind: Kind) -> str:
        return f"{_ordinal(estimate.percentile(self.flags, self.resource, kind))} percentile"

    def _summary(self) -> str:
        target, name = self.finding.target, RESOURCE_NAMES[self.resource]
        text = f"The {name} target is {self._round(target.value)}, {self._cause()}."
        if self.resource == "memory" and self.prospects and self.prospects[0].period == "hour":
            level = self._round(self.prospects[0].level)
            text += f" In the last hour no running pod used more than {level}."
        if (request := self.facts.request(self.resource)) is not None:
            text += f" The request is {self._round(request)}."
        if self.live[1] is not None:
            text += f" The cluster's own VPA says {self._round(self.live[1])}."
        return text

    def _cause(self) -> str:
        target, reason = self.finding.target, self.finding.reason
        alone = f"usage alone would give {self._round(target.scaled)}"
        fixed = {
            "no-samples": "but no sample supports it",
            "floor": f"which is VPA's floor; {alone}",
            "min-allowed": f"which is its policy's minAllowed; {alone}",
            "max-allowed": f"which is the cap, {self._cap_name()}; {alone}",
            "whole-cores": f"rounded up to whole cores; {alone}",
            "checkpoint": "because of the usage recorded in its checkpoint",
        }
        if reason in fixed:
            return fixed[reason]
        if self.resource == "memory" and (peak := self._deciding("target")):
            pod, when = self._pod(peak), _when(peak.time_us)
            if peak.is_oom:
                counted = format_bytes(peak.peak_bytes)
                return f"because pod {pod} was OOM-killed at {when}, which VPA counts as {counted}"
            return f"because pod {pod} peaked at {format_bytes(peak.peak_bytes)} at {when}"
        share = f"{100 * estimate.percentile(self.flags, self.resource, 'target'):g}%"
        level = self._round(target.base)
        return (
            f"because usage was at most {level} for {share} of the time, counting recent samples "
            "most, and VPA adds a margin"
        )

    def _cap_name(self) -> str:
        if self.resource in self.facts.container.policy.max_allowed:
            return "its policy's maxAllowed"
        return f"--container-recommendation-max-allowed-{self.resource}"

    def _pod(self, peak: Peak) -> str:
        return self.history.roster.tracks[peak.track].pod

    def _deciding(self, kind: Kind) -> Peak | None:
        """The heaviest peak in the percentile's bucket; an OOM kill, if kills weigh most there."""
        peaks = peaks_in(self.facts, self.figures[kind].bucket)
        if kind == "target" and self.finding.reason in ("oom", "usage"):
            peaks = [peak for peak in peaks if peak.is_oom == (self.finding.reason == "oom")]
        return max(peaks, key=lambda peak: (peak.window_end_us, peak.peak_bytes), default=None)

    def _sources(self) -> str:
        pods = {self.history.roster.tracks[index].pod for index in self.facts.tracks}
        half_life = _long(half_life_us(self.flags, self.resource))
        return f"from {plural(len(pods), 'pod')}. Weights halve every {half_life}."

    def _cpu_evidence(self) -> Iterator[str]:
        if samples := self.facts.samples["cpu"]:
            yield f"Samples: {samples:,}, {self._sources()}"
        yield from self._checkpoint_evidence()

    def _memory_evidence(self) -> Iterator[str]:
        peaks = sorted(self.facts.peaks, key=lambda peak: (-peak.peak_bytes, -peak.time_us))
        deciding = {kind: self._deciding(kind) for kind in _TITLES}
        bumps = sorted((peak for peak in peaks if peak.is_oom), key=lambda peak: -peak.time_us)
        ranked = dict.fromkeys((*filter(None, deciding.values()), *bumps[:1], *peaks))
        shown = set(list(ranked)[:_MOST_PEAKS])
        if peaks:
            interval = _long(self.facts.container.rules.interval_us)
            which = " The deciding and the highest ones:" if len(peaks) > len(shown) else ""
            yield (
                f"Peaks: VPA keeps only each pod's highest memory in each {interval}, however "
                f"brief. It has {plural(len(peaks), 'such peak')}, {self._sources()}{which}"
            )
        total = self.history.states.histograms["memory"]["total"][self.facts.place]
        for peak in (peak for peak in peaks if peak in shown):
            share = min(peak_weight(self.history, self.facts, peak) / total, 1)
            roles = [_TITLES[kind].lower() for kind, own in deciding.items() if own == peak]
            role = f" It sets the {listed(roles)}." if roles else ""
            weight = f"{share:.0%}" if share >= 0.01 else "under 1%"
            yield f"- {self._peak(peak)}; {weight} of the weight.{role}"
        if kills := self.facts.oom_kills:
            raised = sum(peak.is_oom for peak in peaks)
            yield (
                f"OOM kills: {kills:,}, of which {raised:,} gave a window's peak. A kill is one "
                "peak among the others, and does not add to an earlier kill."
            )
        yield from self._checkpoint_evidence()

    def _peak(self, peak: Peak) -> str:
        value, pod, when = self._both(peak.peak_bytes), self._pod(peak), _when(peak.time_us)
        if not peak.is_oom:
            return f"{value}: pod {pod} at {when}"
        rules = self.facts.container.rules
        by_ratio = peak.peak_bytes > peak.used_bytes + rules.least_bump
        bump = f"× {rules.bump_ratio:g}" if by_ratio else f"+ {format_bytes(rules.least_bump)}"
        return (
            f"{value}: pod {pod} was OOM-killed at {when}, which counts as "
            f"{format_bytes(peak.used_bytes)} (its request or its peak, whichever was more) {bump}"
        )

    def _checkpoint_evidence(self) -> Iterator[str]:
        if not (checkpoint := self.facts.container.checkpoint) or not checkpoint.samples[0]:
            return
        share = checkpoint_share(
            self.history, self.facts, self.resource, self.finding.target.bucket
        )
        yield (
            f"Checkpoint: It stands for {plural(int(checkpoint.samples[0]), 'sample')} up to "
            f"{_when(checkpoint.last_us[0])}, and gives {share:.0%} of the weight in the target's "
            "bucket. It does not record pods or times, nor the memory windows that were still open."
        )

    def _steps(self, kind: Kind) -> Iterator[str]:
        figure, exact = self.figures[kind], self._exact
        yield f"{self._both(figure.value)}."
        if figure.bucket < 0:
            yield "The histogram is empty, which gives 0."
        else:
            start = self._round(int(FIRST_AMOUNTS[self.resource][figure.bucket]))
            margin = f"{100 * self.flags.recommendation_margin_fraction:g}%"
            yield f"The {self._percentile(kind)} is in bucket {figure.bucket}"
            yield f"({start} to {self._round(figure.base)}). Its end plus the {margin} margin:"
            added = figure.with_margin - figure.base
            yield f"{exact(figure.base)} + {exact(added)} = {exact(figure.with_margin)}."
            if kind != "target":
                yield self._confidence_step(kind)
        yield from self._limit_steps(figure)

    def _confidence_step(self, kind: Kind) -> str:
        figure, trust = self.figures[kind], self.finding.confidence.value
        if not trust:
            return f"With no confidence at all, VPA makes that {self._exact(figure.scaled)}."
        formula = f"1 + 1/{trust:.4g}" if kind == "upper" else f"1/(1 + 0.001/{trust:.4g})²"
        most = ", the most that VPA allows" if figure.scaled == LARGEST_AMOUNT else ""
        return (
            f"Times the confidence factor, {formula} = {figure.factor:.5g}: "
            f"{self._exact(figure.scaled)}{most}."
        )

    def _limit_steps(self, figure: Figure) -> Iterator[str]:
        if figure.floored != figure.scaled:
            flag = "cpu-millicores" if self.resource == "cpu" else "memory-mb"
            whole, sharing = estimate.pod_floor(self.flags, self.resource), self.facts.sharing_floor
            split = f"{self._round(whole)} shared by {sharing} containers; " if sharing > 1 else ""
            yield f"Raised to the floor, {self._exact(figure.floored)}"
            yield f"({split}--pod-recommendation-min-{flag})."
        if figure.rounded != figure.floored:
            yield f"Rounded to {self._exact(figure.rounded)}."
        if figure.uncapped != figure.rounded:
            yield f"Rounded up to whole cores: {self._exact(figure.uncapped)}."
        if figure.value > figure.uncapped:
            least = self._exact(self.finding.limits.min_allowed)
            yield f"Raised to its policy's minAllowed, {least}."
        if figure.value < max(figure.uncapped, self.finding.limits.min_allowed):
            yield f"Cut to the cap, {self._exact(figure.value)} ({self._cap_name()})."

    def _confidence(self) -> Iterator[str]:
        trust, states, place = self.finding.confidence, self.history.states, self.facts.place
        if not (samples := int(states.samples[place])):
            yield "0. VPA measures it by CPU samples, for memory too, and there are none."
            return
        interval = estimate.confidence_interval(self.flags, self.resource)
        span = _long(max(states.last_us[place] - states.first_us[place], 0))
        yield (
            f"{trust.value:.4g}, the lesser of {span} of history ÷ "
            f"{_long(to_micros(interval))} = {trust.by_span:.4g} and "
            f"{plural(samples, 'CPU sample')} ÷ "
            f"{interval.total_seconds() / 60:,g} = {trust.by_count:.4g}. It moves the bounds, "
            "never the target."
        )
        if is_sparse(self.facts) and trust.by_count < trust.by_span:
            yield (
                f"Samples are {_long(self.facts.step_us)} apart, where VPA expects one a minute, "
                "and that widens the bounds; --hold-samples holds each for its whole step."
            )
        elif is_sparse(self.facts):
            yield (
                f"Samples are {_long(self.facts.step_us)} apart. That widens the bounds where "
                "pods are few, but here there are enough of them (see --hold-samples)."
            )

    def _outlook(self) -> Iterator[str]:
        facts, recommender = self.facts, self.history.recommender
        if facts.tracks and not facts.running and not facts.container.checkpoint:
            places = recommender.tracks["aggregate"][facts.tracks].tolist()
            expiry_us = recommender.expiry_us(places).max()
            yield f"No pod is running; the last was seen at {_when(facts.last_seen_us)}."
            yield "Only new samples outweigh old ones; time alone does not bring the target down."
            yield f"Unless a pod runs again, VPA forgets the container at {_when(expiry_us)}."
        said = set()
        for prospect in reversed(self.prospects):
            if (course := self._course(prospect)) not in said:
                yield f"If usage stays as in the last {prospect.period}"
                yield f"({self._level(prospect)}), the target {course}."
            said.add(course)

    def _level(self, prospect: Prospect) -> str:
        if self.resource == "cpu":
            return f"{self._percentile('target')} {self._round(prospect.level)}"
        kills = ", and OOM kills" if prospect.with_kills else ", and no more OOM kills"
        return f"peak {self._round(prospect.level)}{kills if self.facts.oom_kills else ''}"

    def _course(self, prospect: Prospect) -> str:
        (settled_us, last), now = prospect.settles, self.finding.target.value
        if last > now:
            return f"will not come down, but rise to {self._round(last)} by {_when(settled_us)}"
        if last == now or not prospect.falls:
            return "will not come down"
        falls_us, lower = prospect.falls
        wait_us = falls_us - self.history.moment.now_us
        wait = _long(round(wait_us / HOUR_US) * HOUR_US if wait_us > HOUR_US else wait_us)
        text = f"will come down to {self._round(lower)} by {_when(falls_us)}, in about {wait}"
        if lower != last:
            text += f", and settle at {self._round(last)} by {_when(settled_us)}"
        return text
