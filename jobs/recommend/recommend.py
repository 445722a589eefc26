"""Fill `recommendations` and `startup_boosts`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa

from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.vpa.histogram import NEVER
from hindsight.jobs.console import log
from hindsight.jobs.errors import NotEnoughData
from hindsight.jobs.recommend import caveats, surroundings
from hindsight.jobs.recommend.boosts import Boost
from hindsight.jobs.recommend.feeding import FedHistory, feed_history
from hindsight.jobs.recommend.findings import Finding, findings, gather_facts
from hindsight.jobs.recommend.flag_texts import unlike_the_clusters
from hindsight.jobs.recommend.moment import moment_of
from hindsight.jobs.recommend.objects import LiveFigures, read_objects
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recommend.surroundings import Surrounded
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.teams import prepare_teams
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.runs import Run

_UNITS = {"cpu": "millicores", "memory": "bytes"}
_TEXT, _WHOLE = pa.string(), pa.int64()
_ROW = pa.struct(
    {
        **dict.fromkeys(("namespace", "workload_kind", "workload", "container", "resource"), _TEXT),
        **dict.fromkeys(("lower_bound", "target", "uncapped_target", "upper_bound"), _WHOLE),
        "current_request": _WHOLE,
        "unit": _TEXT,
        "reason": _TEXT,
        "confidence": pa.float64(),
        "low_confidence": pa.bool_(),
        "coverage": pa.float64(),
        **dict.fromkeys(("samples", "oom_kills", "replicas", "last_seen_us"), _WHOLE),
        **dict.fromkeys(("live_lower_bound", "live_target", "live_upper_bound"), _WHOLE),
        "fits_node": pa.bool_(),
        "max_allowed_to_fit": _WHOLE,
        **dict.fromkeys(("hpa_target_percent", "hpa_adjusted_target_percent"), pa.float64()),
        "note": _TEXT,
    }
)
_BOOST_ROW = pa.struct(
    {
        **dict.fromkeys(("namespace", "workload_kind", "workload", "container"), _TEXT),
        **dict.fromkeys(Boost._fields, _WHOLE),
        "note": _TEXT,
    }
)


def recommend(
    run: Run,
    flags: RecommenderFlags,
    settings: RecommendSettings,
    teams: TeamSettings,
    *,
    checkpoint_file: Path | None = None,
) -> None:
    warehouse = run.warehouse
    prepare_teams(warehouse, teams)
    objects = read_objects(warehouse, with_checkpoints=not settings.ignore_checkpoints)
    moment = moment_of(warehouse, run.window, settings)
    history = feed_history(warehouse, flags, settings, objects, moment, workers=run.workers)
    all_facts = gather_facts(history)
    if not any(facts.is_known for facts in all_facts) and not _had_samples(history):
        raise NotEnoughData(
            "there are no usage samples in the window to recommend from. Add some with "
            "`hindsight pull`, `hindsight snapshot` or `hindsight import`, or widen the window."
        )
    found = list(findings(history, all_facts))
    surrounded = surroundings.surround(warehouse, history, found)
    caveats.warn(history, all_facts, found)
    surroundings.warn(surrounded)
    if difference := unlike_the_clusters(warehouse, flags):
        log.warning(difference)
    if checkpoint_file:
        from hindsight.jobs.recommend.checkpoints import write_checkpoints

        write_checkpoints(history, all_facts, checkpoint_file)
    rows = _rows(surrounded, live_figures(warehouse, history))
    lent = warehouse.lend(new_recommendations=rows, new_boosts=_boost_rows(surrounded))
    with warehouse.transaction(), lent:
        run.store("recommendations", warehouse.relation("recommend/with_teams"))
        run.store("startup_boosts", warehouse.relation("recommend/boosts_with_teams"))


def _had_samples(history: FedHistory) -> bool:
    return any(
        first_us
        and last_us
        and first_us <= history.moment.now_us
        and last_us >= history.moment.start_us
        for first_us, last_us in history.objects.workloads.values()
    )


def live_figures(warehouse: Warehouse, history: FedHistory) -> Callable[[Finding], LiveFigures]:
    """What the cluster's own VPA said: from its exported series, else from its object's status."""
    rows = warehouse.execute("recommend/live", now_us=history.moment.now_us).fetchall()
    exported = {row[:5]: row[5:] for row in rows}
    # A status has no time of its own, so it says nothing about a moment that was chosen.
    has_status = not history.moment.chosen or not history.objects.workloads

    def look_up(finding: Finding) -> LiveFigures:
        workload = finding.facts.container.workload
        own = finding.facts.container.name, finding.resource
        autoscaler = history.objects.autoscalers.get(workload)
        return (
            exported.get((*workload, *own))
            or exported.get((workload.namespace, None, workload.name, *own))
            or (autoscaler and exported.get((workload.namespace, None, autoscaler.name, *own)))
            or (autoscaler.live.get(own) if autoscaler and has_status else None)
            or (None, None, None)
        )

    return look_up


def _rows(surrounded: Sequence[Surrounded], live: Callable[[Finding], LiveFigures]) -> pa.Table:
    rows = [
        (
            *(facts := (finding := each.finding).facts).container.workload,
            facts.container.name,
            finding.resource,
            finding.lower.value,
            finding.target.value,
            finding.target.uncapped,
            finding.upper.value,
            facts.request(finding.resource),
            _UNITS[finding.resource],
            finding.reason,
            finding.confidence.value,
            finding.low_confidence,
            facts.coverage(finding.resource),
            facts.samples[finding.resource],
            facts.oom_kills,
            len(facts.running) if facts.container.tracks else None,
            None if facts.last_seen_us == NEVER else facts.last_seen_us,
            *live(finding),
            each.fits_node,
            each.max_allowed_to_fit,
            each.hpa_percent,
            each.hpa_adjusted_percent,
            " ".join([*each.cautions(), *([str(each.boost)] if each.boost else [])]) or None,
        )
        for each in surrounded
    ]
    return pa.Table.from_struct_array(pa.array(rows, _ROW))


def _boost_rows(surrounded: Sequence[Surrounded]) -> pa.Table:
    rows = [
        (*each.finding.facts.container.workload, each.container, *each.boost)
        for each in surrounded
        if each.boost
    ]
    return pa.Table.from_struct_array(pa.array(rows, _BOOST_ROW))
