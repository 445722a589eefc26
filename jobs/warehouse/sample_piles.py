"""Deal samples into piles on disk, so that reading them pile by pile costs one scan in all.

They are stored by day, so a query for some series' whole history passes over all the others.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.jobs.console import progress
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.sample_scan import Samples, days, scan_day, small_cache

_ROWS_A_DEAL = 1_000_000
_KINDS = tuple(map(np.dtype, (np.int32, np.int64, np.float64, np.int64)))  # Of `Samples`.
_CODEC = pa.Codec("lz4_raw")


class _Piece(NamedTuple):
    offset: int
    rows: int
    sizes: list[int]  # Of its compressed columns.


class Piles:
    def __init__(self, file: BufferedRandom) -> None:
        self._file = file
        self._pieces: dict[int, list[_Piece]] = defaultdict(list)

    def deal(self, samples: Samples, piles: NDArray[np.int64]) -> None:
        """`piles` is by sample, and negative for one that is not wanted."""
        starts = np.flatnonzero(np.diff(piles, prepend=-2))
        order = _runs_in_order(starts, len(piles), piles[starts])
        ordered = _rows(samples, order)
        counts = np.bincount(piles + 1)
        ends = counts.cumsum().tolist()
        for pile in np.flatnonzero(counts[1:]).tolist():
            first, end = ends[pile : pile + 2]
            own = _rows(ordered, slice(first, end))
            own = own._replace(time_us=np.diff(own.time_us, prepend=0))  # Steps repeat.
            packed = [_CODEC.compress(column.data) for column in own]
            self._pieces[pile].append(_Piece(self._file.tell(), end - first, [*map(len, packed)]))
            self._file.writelines(packed)

    def take(self, pile: int) -> Samples:
        """By series, and then as they were dealt. Deal no more afterwards."""
        pieces, first = self._pieces[pile], 0
        dealt = Samples(*(np.empty(sum(piece.rows for piece in pieces), kind) for kind in _KINDS))
        for offset, rows, sizes in pieces:
            self._file.seek(offset)
            own = _rows(dealt, slice(first, first + rows))
            for column, size in zip(_columns(own), sizes, strict=True):
                unpacked = _CODEC.decompress(self._file.read(size), column.nbytes)
                column[:] = np.frombuffer(unpacked, column.dtype)
            own.time_us.cumsum(out=own.time_us)
            first += rows
        starts = np.flatnonzero(np.diff(dealt.series_id, prepend=-1))
        order = _runs_in_order(starts, first, dealt.series_id[starts])
        return _rows(dealt, order)


def _columns(samples: Samples) -> list[NDArray[Any]]:
    return list(samples)


def _rows(samples: Samples, which: slice | NDArray[np.int64]) -> Samples:
    return Samples(*(column[which] for column in _columns(samples)))


def _runs_in_order(
    starts: NDArray[np.int64], rows: int, keys: NDArray[np.integer]
) -> NDArray[np.int64]:
    """A stable argsort of rows that come in runs of one key, which sorts only the runs."""
    order = np.argsort(keys, kind="stable")
    lengths = np.diff(starts, append=rows)[order]
    shifts = starts[order] - (lengths.cumsum() - lengths)
    return np.asarray(np.repeat(shifts, lengths) + np.arange(rows))


@contextmanager
def piled(
    warehouse: Warehouse, start_us: int, end_us: int, pile_of_series: dict[int, int]
) -> Iterator[Piles]:
    """The file lies beside the database and has no name, so that even a kill leaves nothing."""
    piles_by_id = np.full(max(pile_of_series, default=0) + 2, -1)  # The last is for all later ids.
    piles_by_id[list(pile_of_series)] = list(pile_of_series.values())
    with tempfile.TemporaryFile(dir=warehouse.settings.db.parent) as file:
        piles = Piles(file)
        with small_cache(warehouse):
            for samples in _deals(warehouse, start_us, end_us):
                piles.deal(samples, piles_by_id.take(samples.series_id, mode="clip"))
        yield piles


def _deals(warehouse: Warehouse, start_us: int, end_us: int) -> Iterator[Samples]:
    scans, most = list(days(start_us, end_us)), warehouse.settings.memory.batch(_ROWS_A_DEAL)
    held: list[Samples] = []
    with progress("Reading usage", len(scans)) as advance:
        for day in scans:
            for samples in scan_day(warehouse, *day):
                held.append(samples)
                if sum(len(each.series_id) for each in held) >= most:
                    yield _joined(held)
                    held = []
            advance(1)
    if held:
        yield _joined(held)


def _joined(parts: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))
