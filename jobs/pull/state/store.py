"""Keep runs of state series, so that the result does not depend on how they were fetched."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.analysis.units import to_micros
from hindsight.jobs.pull.dialect import Dialect
from hindsight.jobs.pull.state.identity import Identity, identify
from hindsight.jobs.pull.state.metrics import StateSettings, metrics
from hindsight.jobs.pull.state.runs import LONGEST_STEP_MS, StateRuns
from hindsight.jobs.pull.state.tables import derive_state
from hindsight.jobs.sources.prometheus.series import Labels
from hindsight.jobs.warehouse.database import Warehouse

# The highest value that can be true. Virtual nodes claim far more than any machine has.
_HIGHEST_OF_A_POD = {"cpu": 1e4, "memory": 2.0**48, "gpu": 1e4}
_HIGHEST_OF_A_NODE = {"cpu": 1e7, "memory": 2.0**57, "gpu": 1e7, "pods": 1e9}
_HIGHEST_OF_A_VPA = {"cpu": 2.0**52, "memory": 2.0**62}  # A young one's upper bound is vast.
_HIGHEST_COUNT = 2.0**31 - 1
_HIGHEST_PRICE = 1e6
_TIMES = {
    "created",
    "scheduled",
    "started",
    "became_ready",
    "completed",
    "deleted",
    "last_terminated",
}
_YEAR_2100 = 4102444800.0

# Rows of these facts are 0 for every phase or reason that does not hold.
_ONLY_WHEN_TRUE = {"phase", "oom", "last_oom"}


class _Series(NamedTuple):
    series_id: int
    highest: float
    drops_zero: bool
    identity: Identity | None


class _Runs(NamedTuple):
    """The columns of `_store.state_runs`."""

    series_id: NDArray[np.int64]
    value: NDArray[np.float64]
    first_ms: NDArray[np.int64]
    last_ms: NDArray[np.int64]
    last_step_ms: NDArray[np.int64]


_IGNORED = _Series(0, 0, False, None)


def store_state(
    warehouse: Warehouse, runs: StateRuns, dialect: Dialect, settings: StateSettings
) -> None:
    """Merge in one chunk. Chunks that meet must share a scrape, which their margins ensure."""
    series = _reader_for(dialect, settings).read(runs.labels)
    new = _wanted_runs(runs, series)
    if not len(new.series_id):
        return
    span = {"first_ms": int(new.first_ms.min()), "last_ms": int(new.last_ms.max())}
    with warehouse.transaction():
        taken = warehouse.execute("state/take_runs", **span).fetchnumpy()
        both = (np.append(taken[name], column) for name, column in new._asdict().items())
        with warehouse.lend(merged_runs=pa.table(_merged(_Runs(*both))._asdict())):
            warehouse.execute("state/add_runs")
        # A series with a stored run is registered already.
        _register(warehouse, series, np.setdiff1d(new.series_id, taken["series_id"]))


def prune_state(warehouse: Warehouse, before: datetime) -> None:
    """Forget the time before `before`. Cut `coverage` there first, and `settle` afterwards."""
    with warehouse.transaction():
        warehouse.execute("state/prune", before_ms=to_micros(before) // 1000 - LONGEST_STEP_MS)
        derive_state(warehouse, warn=False)


class _SeriesReader:
    """Remembers the series of the last chunk, since the next has nearly the same."""

    def __init__(self, dialect: Dialect, settings: StateSettings) -> None:
        self._dialect = dialect
        self._metrics = {name.lower(): metric for name, metric in metrics(settings).items()}
        self._last: dict[int, _Series] = {}

    def read(self, label_sets: Sequence[Labels]) -> list[_Series]:
        keys = [hash((*labels, *labels.values())) for labels in label_sets]
        series = [
            self._last.get(key) or self._identified(labels)
            for key, labels in zip(keys, label_sets, strict=True)
        ]
        self._last = dict(zip(keys, series, strict=True))
        return series

    def _identified(self, labels: Labels) -> _Series:
        metric = self._metrics.get(labels["__name__"].lower())
        identity = identify(labels, metric, self._dialect) if metric else None
        return _described(identity) if identity else _IGNORED


_reader_for = lru_cache(maxsize=1)(_SeriesReader)


def _described(identity: Identity) -> _Series:
    digest = blake2b("\0".join(identity).encode(), digest_size=8).digest()
    series_id = int.from_bytes(digest, signed=True)
    return _Series(series_id, _highest(identity), identity.fact in _ONLY_WHEN_TRUE, identity)


def _highest(identity: Identity) -> float:
    if identity.fact in _TIMES:
        return _YEAR_2100
    if identity.kind == "vpa":
        return _HIGHEST_OF_A_VPA[identity.item]
    # A limit need not fit on any machine.
    is_loose = identity.kind == "node" or identity.fact == "limit"
    sizes = _HIGHEST_OF_A_NODE if is_loose else _HIGHEST_OF_A_POD
    if identity.item in sizes:
        return sizes[identity.item]
    is_count = identity.kind in ("pod", "hpa", "pdb") and identity.fact != "target_metric"
    return _HIGHEST_COUNT if is_count else _HIGHEST_PRICE if identity.kind == "price" else np.inf


def _wanted_runs(runs: StateRuns, series: list[_Series]) -> _Runs:
    ids = np.array([one.series_id for one in series], np.int64)[runs.series]
    highest = np.array([one.highest for one in series], np.float64)[runs.series]
    drops_zero = np.array([one.drops_zero for one in series], np.bool_)[runs.series]
    is_possible = (runs.value >= 0) & (runs.value <= highest) & np.isfinite(runs.value)
    # Adding zero turns -0.0 into 0.0, since values are later compared by their bits.
    value = np.where(is_possible, runs.value + 0.0, np.nan)
    wanted = (ids != _IGNORED.series_id) & ~(drops_zero & (value == 0))
    columns = ids, value, runs.first_ms, runs.last_ms, runs.last_step_ms
    return _Runs(*(column[wanted] for column in columns))


def _merged(runs: _Runs) -> _Runs:
    """The union of the overlapping runs of each series and value.

    With starts and ends sorted apart, a union ends wherever the next start lies beyond an end.
    """
    bits = runs.value.view(np.int64)
    by_start = np.lexsort((runs.first_ms, bits, runs.series_id))
    by_end = np.lexsort((runs.last_step_ms, runs.last_ms, bits, runs.series_id))
    before, after = by_end[:-1], by_start[1:]
    apart = (
        (runs.series_id[before] != runs.series_id[after])
        | (bits[before] != bits[after])
        | (runs.last_ms[before] < runs.first_ms[after])
    )
    first, last = by_start[np.append(True, apart)], by_end[np.append(apart, True)]
    return _Runs(
        runs.series_id[first],
        runs.value[first],
        runs.first_ms[first],
        runs.last_ms[last],
        runs.last_step_ms[last],
    )


def _register(warehouse: Warehouse, series: list[_Series], ids: NDArray[np.int64]) -> None:
    if not len(ids):
        return
    identities = {one.series_id: one.identity for one in series if one.identity}
    columns = zip(*(identities[series_id] for series_id in ids.tolist()), strict=True)
    texts = (pa.array(column, pa.string()) for column in columns)
    table = pa.table([ids, *texts], names=["series_id", *Identity._fields])
    with warehouse.lend(new_state_series=table):
        warehouse.execute("state/add_series")
