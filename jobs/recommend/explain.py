"""Say why a workload's recommendations are what they are."""

import logging
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby

import pyarrow as pa

from hindsight.analysis.units import format_instant, from_micros
from hindsight.analysis.vpa.buckets import RESOURCES
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.workload import Workload
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, NotEnoughData, suggest
from hindsight.jobs.recommend.feeding import FedHistory, feed_history
from hindsight.jobs.recommend.findings import Facts, Finding, findings, gather_facts
from hindsight.jobs.recommend.moment import moment_of
from hindsight.jobs.recommend.objects import VpaObjects, read_objects
from hindsight.jobs.recommend.prospects import prospects, read_recent
from hindsight.jobs.recommend.recommend import live_figures
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recommend.surroundings import surround
from hindsight.jobs.recommend.wording import Explanation
from hindsight.jobs.rows import printable
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.warehouse.windows import Window

_COLUMNS = ("namespace", "workload_kind", "workload", "container", "resource", "explanation")
_WIDEST = 100
_MOST_PODS = 6000  # Each counts once for CPU, and once for memory.


def explain_workloads(
    run: Run,
    flags: RecommenderFlags,
    settings: RecommendSettings,
    workloads: Sequence[tuple[str, str, str]] | None = None,
) -> None:
    """Fill `explanations` for all workloads, or for these, each a namespace, kind and name."""
    warehouse = run.warehouse
    moment = moment_of(warehouse, run.window, settings)
    with _warned_already():
        objects = read_objects(warehouse, with_checkpoints=not settings.ignore_checkpoints)
        chosen = objects.known() if workloads is None else set(map(Workload._make, workloads))
        history = feed_history(warehouse, flags, settings, objects, moment, chosen)
    rows = [
        (*finding.facts.container.workload, finding.facts.container.name, finding.resource, text)
        for finding, text in _explanations(warehouse, history, gather_facts(history))
    ]
    row_type = pa.struct(dict.fromkeys(_COLUMNS, pa.string()))
    run.store("explanations", pa.Table.from_struct_array(pa.array(rows, row_type)))


@contextmanager
def _warned_already() -> Iterator[None]:
    """`recommend` has just read the same objects, and said what is wrong with them."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def _explanations(
    warehouse: Warehouse, history: FedHistory, all_facts: list[Facts]
) -> list[tuple[Finding, str]]:
    live, explained = live_figures(warehouse, history), []
    surrounded = surround(warehouse, history, list(findings(history, all_facts)))
    # In parts, so that only some thousand pods' last day is in memory at a time.
    pods = accumulate(len(each.finding.facts.running) for each in surrounded)
    for _, pairs in groupby(zip(pods, surrounded, strict=True), lambda pair: pair[0] // _MOST_PODS):
        part = [each for _, each in pairs]
        recent = read_recent(warehouse, history, [each.finding.facts for each in part])
        for each in part:
            outlook = list(prospects(history, each.finding, recent))
            text = Explanation(history, each, outlook, live(each.finding))
            explained.append((each.finding, str(text)))
    return explained


def print_explanation(
    warehouse: Warehouse,
    window: Window,
    flags: RecommenderFlags,
    settings: RecommendSettings,
    name: str,
) -> None:
    objects = read_objects(warehouse, with_checkpoints=not settings.ignore_checkpoints)
    workload = _find(name, objects.known())
    moment = moment_of(warehouse, window, settings)
    history = feed_history(warehouse, flags, settings, objects, moment, {workload})
    all_facts, now = gather_facts(history), format_instant(from_micros(moment.now_us))
    if not any(facts.is_known for facts in all_facts):
        raise NotEnoughData(
            f"{workload} has no recommendation at {now}. {_why_none(objects, workload)}"
        )
    print(printable(f"{workload.kind} {workload.title}, as of {now}"))
    explained = _explanations(warehouse, history, all_facts)
    for facts in all_facts:
        texts = {found.resource: text for found, text in explained if found.facts is facts}
        for resource in RESOURCES:
            heading = printable(f"Container {facts.container.name}: {resource}")
            print(f"\n{heading}\n{'-' * len(heading)}")
            print("\n".join(_wrapped(texts.get(resource) or _why_left_out(facts))))


def _find(name: str, known: Collection[Workload]) -> Workload:
    parts = name.split("/")
    short = {workload.title for workload in known}
    matches = sorted(
        workload
        for workload in known
        if len(parts) in (2, 3)
        and (workload.namespace, workload.name) == (parts[0], parts[-1])
        and (len(parts) == 2 or workload.kind.lower() == parts[1].lower())
    )
    if len(matches) > 1:
        raise InputError(f"{name} could be {' or '.join(map(str, matches))}. Give one of those.")
    if not matches:
        namesakes = sorted(other for other in short if other.endswith(f"/{parts[-1]}"))
        candidates = map(str, known) if len(parts) == 3 else short
        hint = f" Did you mean {namesakes[0]}?" if namesakes and len(parts) < 3 else ""
        raise InputError(
            f"there is no workload {name}.{hint or suggest(name, candidates)} Name it as "
            "NAMESPACE/WORKLOAD or NAMESPACE/KIND/WORKLOAD; `hindsight recommend` lists them."
        )
    return matches[0]


def _why_none(objects: VpaObjects, workload: Workload) -> str:
    first_us, last_us = objects.workloads.get(workload, (None, None))
    if first_us is None or last_us is None:
        return "It has no samples; `hindsight doctor` shows what is not scraped."
    return (
        f"Its samples run from {format_instant(from_micros(first_us))} to "
        f"{format_instant(from_micros(last_us))}. VPA forgets pods some time after their last "
        "sample (8 days by default), and skips init containers. Give --at a time in that span."
    )


def _why_left_out(facts: Facts) -> str:
    if facts.container.policy.off:
        return "No recommendation: its VPA policy has mode Off."
    if not facts.is_known:
        return "No recommendation: it has no samples that VPA would still remember."
    return "No recommendation: this resource is not among its VPA policy's controlledResources."


def _wrapped(text: str) -> Iterator[str]:
    """Labelled paragraphs get a column for their label. Only a terminal gets wrapped lines."""
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else 10_000
    summary, *paragraphs = map(printable, text.split("\n"))
    rows = [("", summary)]
    for paragraph in paragraphs:
        label, _, body = paragraph.partition(": ")
        is_item = paragraph.startswith("- ")
        rows.append((f"{'':15}- ", paragraph[2:]) if is_item else (f"  {label:<13}", body))
    for index, (lead, body) in enumerate(rows):
        yield from textwrap.wrap(
            body,
            max(width, 40),
            initial_indent=lead,
            subsequent_indent=" " * len(lead),
            break_long_words=False,
            break_on_hyphens=False,
        )
        if index == 0 and paragraphs:
            yield ""
