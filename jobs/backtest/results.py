"""Store a back-test: its scores, its requests, and why a figure is missing."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.analysis.learning.profiles import PROFILES
from hindsight.analysis.learning.schedule import Real, Schedule, Whole
from hindsight.analysis.learning.scores import Tuning, best_tunings, ratio, scores, total
from hindsight.analysis.learning.tally import Tally
from hindsight.analysis.learning.verdict import verdict
from hindsight.analysis.units import format_duration, from_micros
from hindsight.analysis.vpa.buckets import Resource
from hindsight.jobs.warehouse.runs import Run

METHODS = ("current", "vpa", "krr", "learned")
BESIDE_CURRENT = "vpa, only where current has a request"
_UNITS = {"cpu": "core-hours", "memory": "GiB-hours"}
_NO_CURRENT = "No request is set or known."


def name_of(method: str, profile: str) -> str:
    return method if profile == "balanced" else f"{method} {profile}"


class Result(NamedTuple):
    """Of one resource. Requests and tallies are by `name_of`."""

    resource: Resource
    is_known: NDArray[np.bool_]  # By container: whether VPA recommends for it at any moment.
    requests: Mapping[str, Whole]
    tallies: Mapping[str, Tally]
    curve: Mapping[Tuning, Tally]
    in_force: Tuning

    def verdict(self) -> tuple[bool, str]:
        return verdict(self.resource, self.tallies["learned"], self.tallies["vpa"])


def store_results(run: Run, schedule: Schedule, results: Sequence[Result]) -> None:
    """`tested_containers` must be lent to the warehouse."""
    placed = {
        "backtest_requests": [p for r in results for p in _requests(r, schedule)],
        "backtest_containers": [
            _labelled(_container_rows(result, method, schedule), method=method)
            for result in results
            for method in METHODS
        ],
        "backtest_profiles": [p for r in results for p in _profiles(r, schedule)],
    }
    warehouse = run.warehouse
    with warehouse.transaction():
        rows = [_method_row(result, method, schedule) for result in results for method in METHODS]
        run.store_rows("backtests", rows)
        run.store_rows("backtest_vpa_curve", list(_curve_rows(results)))
        for table, parts in placed.items():
            query = "backtest/requests" if table == "backtest_requests" else "backtest/named_rows"
            with warehouse.lend(placed_rows=pa.concat_tables(parts)):
                run.store(table, warehouse.relation(query))


def _total_scores(resource: Resource, tally: Tally, vpa: Tally) -> dict[str, float | None]:
    whole = total(tally)
    columns = scores(resource, whole)
    columns["reserved_vs_vpa"] = ratio(whole.reserved, total(vpa).reserved)
    return {name: None if np.isnan(one) else float(one) for name, (one,) in columns.items()}


def _method_row(result: Result, method: str, schedule: Schedule) -> dict[str, object]:
    tally, vpa = result.tallies[method], result.tallies["vpa"]
    scored, possible = int(tally.samples.sum()), int(vpa.samples.sum())
    offered, reason = result.verdict() if method == "learned" else (None, None)
    if not possible:
        reason = f"No container has {result.resource} samples after its warm-up."
    elif not scored:
        reason = _NO_CURRENT
    elif scored < possible:
        reason = (
            f"A request is known for only {scored:,} of the {possible:,} samples, so its totals "
            "do not compare with the other methods'; reserved_vs_vpa does."
        )
    beside = result.tallies[BESIDE_CURRENT] if method == "current" else vpa
    return {
        "method": method,
        "resource": result.resource,
        "start_time": from_micros(schedule.first_us),
        "end_time": from_micros(schedule.end_us),
        "containers": int(np.count_nonzero(tally.samples)) or None,
        **_total_scores(result.resource, tally, beside),
        "unit": _UNITS[result.resource],
        "offered": offered,
        "reason": reason,
    }


def _curve_rows(results: Sequence[Result]) -> Iterator[dict[str, object]]:
    best = best_tunings(
        {result.resource: result.curve for result in results},
        {result.resource: result.in_force for result in results},
    )
    flags = [f"--target-{resource}-percentile={own.percentile:g}" for resource, own in best.items()]
    flags.append(f"--recommendation-margin-fraction={best['cpu'].margin:g}")
    for result in results:
        for tuning, tally in result.curve.items():
            is_best = tuning == best[result.resource]
            yield {
                "resource": result.resource,
                **tuning._asdict(),
                **_total_scores(result.resource, tally, result.curve[result.in_force]),
                "in_force": tuning == result.in_force,
                "best": is_best,
                "flags": " ".join(flags) if is_best else None,
            }


def _labelled(rows: pa.Table, **labels: str) -> pa.Table:
    """With these constant columns first, the last of them foremost."""
    for name, label in labels.items():
        column = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int8), [label])
        rows = rows.add_column(0, name, column)
    return rows


def _requests(result: Result, schedule: Schedule) -> Iterator[pa.Table]:
    for method in METHODS:
        requests = result.requests[method]
        places, stretches = np.nonzero(requests[:, :-1] >= 0)
        columns = {
            "place": places,
            "start_us": schedule.moments_us[stretches],
            "end_us": schedule.moments_us[stretches + 1],
            "request": requests[places, stretches],
        }
        yield _labelled(pa.table(columns), resource=result.resource, method=method)


def _profiles(result: Result, schedule: Schedule) -> Iterator[pa.Table]:
    method = "learned" if result.verdict()[0] else "vpa"
    for profile in PROFILES:
        rows = _container_rows(result, name_of(method, profile), schedule)
        yield _labelled(rows, method=method, profile=profile)


def _container_rows(result: Result, name: str, schedule: Schedule) -> pa.Table:
    requests, tally = result.requests[name][:, -1], result.tallies[name]
    warm_up = format_duration(timedelta(microseconds=schedule.warm_up_us))
    has_target, was_scored = result.requests["vpa"][:, -1] >= 0, result.tallies["vpa"].samples > 0
    reasons = {
        f"Not enough data: it needs {warm_up} of history, and then samples to be scored on.": (
            ~was_scored
        ),
        "It has had no samples for so long that it gets no request.": ~has_target,
        _NO_CURRENT: (requests < 0) | (tally.samples == 0),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    columns: dict[str, Real] = scores(result.resource, tally)
    rows = pa.table(
        {
            "place": np.arange(len(requests)),
            "request": pa.array(requests, mask=requests < 0),
            **{name: pa.array(column, mask=np.isnan(column)) for name, column in columns.items()},
            "reason": pa.array(reason, pa.string(), mask=reason == ""),
        }
    )
    return _labelled(rows.filter(result.is_known), resource=result.resource)
