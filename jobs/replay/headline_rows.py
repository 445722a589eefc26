"""The figures that `run` leads with, and why the saving on paper is not among them."""

from collections.abc import Mapping, Sequence

from hindsight.analysis.replay.vpa.model import Figures
from hindsight.analysis.workload import Workload
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.changes import differences
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.recommendation import doubts
from hindsight.jobs.replay.replay import Findings
from hindsight.jobs.replay.replayed import Replayed, left_pending
from hindsight.jobs.replay.settings import NONE
from hindsight.jobs.replay.tables import Row
from hindsight.jobs.warehouse.runs import Run
from hindsight.reports.wording import RESOURCE_NAMES, money, sentence, share

TODAY, RIGHT_SIZED, TUNED, BOTH = "today", "right-sized", "tuned", "both"
_MOST_OWED_TO_WAITING = 0.1  # Of a saving.
_NEGLIGIBLE = 0.001


def headline_rows(run: Run, findings: Findings, figures: Mapping[str, Replayed | str]) -> list[Row]:
    """A figure that could not be replayed is given as the reason."""
    history, today = findings.history, figures[TODAY]
    assert isinstance(today, Replayed)
    requests, rows = _requests(run), []
    for position, (figure, replayed) in enumerate(figures.items(), 1):
        row: Row = {
            "position": position,
            "figure": figure,
            "start_time": run.window.start,
            "end_time": run.window.end,
            "currency": history.currency,
            "saving_is_ceiling": figure != TODAY and history.assumptions.constraints_unseen,
        }
        if not isinstance(replayed, str):
            replayed = _why_no_saving(replayed, today, history) or replayed
        if isinstance(replayed, str):
            rows.append(row | {"note": replayed})
            continue
        row |= _figures(replayed, today, with_money=not history.prices_assumed)
        row["doubt"] = _doubt(findings, replayed, today)
        row["note"] = _note(figure, replayed, today, requests)
        if figure == RIGHT_SIZED and replayed.first.vpa:
            ledger = {
                r["resource"]: r for r in run.warehouse.rows("replay/paper", **vars(run.window))
            }
            before = today.first.vpa.total if today.first.vpa else Figures()
            row |= _against_paper(row, ledger, before, replayed.first.vpa.total)
        rows.append(row)
    return rows


def _requests(run: Run) -> str:
    """What the rollout set."""
    advice = run.warehouse.rows("replay_vpa/advice", run_id=run.run_id, end=run.window.end)
    if not advice:
        return "VPA's targets, for lack of advice"
    if any(any(row["hpa_percents"]) for row in advice):
        return "The advised requests and HPA targets"
    return "The advised requests"


def _why_no_saving(replayed: Replayed, today: Replayed, history: History) -> str | None:
    """Pods that get no node cost nothing. Each is reckoned to need a node of its own."""
    then, now, waiting = today.first, replayed.first, left_pending(replayed, today, history)
    hours = sum(now.pending_seconds[w] - then.pending_seconds.get(w, 0) for w in waiting) / 3600
    saved_node_hours = then.node_hours - now.node_hours
    if replayed.priced and then.cost:
        saved_node_hours = then.node_hours * (1 - now.cost / then.cost)
    if not 0 < _MOST_OWED_TO_WAITING * saved_node_hours < hours:
        return None
    return (
        f"The replay leaves pods of {_names(waiting)} pending, so what it would save is unknown. "
        f"Table replays has it as {replayed.scenario.name}."
    )


def _names(workloads: Sequence[Workload]) -> str:
    return listed((each.title for each in workloads), 3)


def _figures(replayed: Replayed, today: Replayed, *, with_money: bool) -> Row:
    outcome = replayed.first
    rolled_out = outcome.vpa.total.rollout_replacements if outcome.vpa else 0
    priced = replayed.priced and today.priced
    saving = today.first.cost - outcome.cost
    return {
        "scenario": replayed.scenario.name,
        "cost": outcome.cost if with_money and priced else None,
        "saving": saving if with_money and priced else None,
        "saving_share": saving / today.first.cost if priced and today.first.cost else None,
        "node_hours": outcome.node_hours,
        "nodes_removed": replayed.result.removals,
        "pods_evicted": replayed.result.evictions - rolled_out,
        "pods_rolled_out": rolled_out,
        "pod_pending_seconds": outcome.pod_pending_seconds,
    }


def _doubt(findings: Findings, replayed: Replayed, today: Replayed) -> str | None:
    history = findings.history
    found = doubts(history, findings.calibration, today)
    if waiting := left_pending(replayed, today, history):
        found.append(f"pods of {_names(waiting)} stay pending with {replayed.scenario.name}")
    return sentence("; ".join(found)) + "." if found else None


def _note(figure: str, replayed: Replayed, today: Replayed, requests: str) -> str:
    scenario = replayed.scenario
    if figure == TODAY:
        return "Today's requests and settings, replayed."
    tuning = listed(
        f"{name}={text}" for name, text in differences(scenario, today.scenario).items()
    )
    if figure == RIGHT_SIZED:
        return f"{requests}, set once by a rollout, with hindsight of these same days."
    if figure == BOTH:
        return f"{requests}, with {tuning or 'the settings of today'}."
    if figure != TUNED:
        return f"VPA for every workload, in mode {scenario.vpa.update_mode}."
    if not scenario.is_baseline:
        return f"Today's requests, with {tuning}."
    if scenario.kind == NONE:
        return "With no autoscaler there is nothing to tune."
    return "No setting that was tried, and that can be set here, beats today's."


def _against_paper(row: Row, ledger: Mapping[str, Row], before: Figures, after: Figures) -> Row:
    """Requests are priced at the mean rate of the nodes that held them, as in the ledger."""
    if not ledger or not any(each["idle_cost"] for each in ledger.values()):
        return {}

    def added(prefix: str) -> dict[str, float]:
        columns = {"cpu": f"{prefix}_core_hours", "memory": f"{prefix}_gib_hours"}
        return {
            r: getattr(after, c) - getattr(before, c) for r, c in columns.items() if r in ledger
        }

    def worth(hours: Mapping[str, float]) -> float:
        return float(sum(amount * ledger[resource]["rate"] for resource, amount in hours.items()))

    change = added("added")
    shares = [
        f"{RESOURCE_NAMES[resource]} {'rise' if hours > 0 else 'fall'} by "
        + share(abs(hours), ledger[resource]["requested"])
        for resource, hours in change.items()
        if abs(hours) > _NEGLIGIBLE * ledger[resource]["requested"]
    ]
    requests = f"Requests for {' and those for '.join(shares)}.".replace("for Memory", "for memory")
    requests = requests if shares else "Requests stay as they are in total."
    if row["saving"] is None:
        return {"note": f"{row['note']} {requests}"}
    paper, freed = sum(each["idle_cost"] or 0 for each in ledger.values()), -worth(change)
    by_hpas = worth(added("hpa_added"))
    parts = {
        "paper_saving": paper,
        "kept_as_headroom": paper - freed - by_hpas,
        "taken_by_hpas": by_hpas,
        "left_on_nodes": freed - row["saving"],
    }
    return parts | {"note": f"{row['note']} {_why_they_differ(row | parts)} {requests}"}


def _why_they_differ(row: Row) -> str:
    def amount(name: str) -> str:
        return money(abs(row[name]), row["currency"])

    wordings = {  # For a part above 0, and for one below.
        "kept_as_headroom": (
            "the new requests keep {} as headroom above usage",
            "the new requests are {} lower still",
        ),
        "taken_by_hpas": ("HPAs take {} back as replicas", "HPAs give up {} in replicas"),
        "left_on_nodes": (
            "{} is freed on nodes that stay",
            "the nodes that go take {} of reserved and unallocated room with them",
        ),
    }
    parts = [
        texts[row[name] < 0].format(amount(name))
        for name, texts in wordings.items()
        if abs(row[name]) > _NEGLIGIBLE * row["paper_saving"]
    ]
    result = f"{'saves' if row['saving'] >= 0 else 'adds'} {amount('saving')}"
    why = f". They differ because {listed(parts)}" if parts else ""
    return f"On paper, idle requests cost {amount('paper_saving')}. The replay {result}{why}."
