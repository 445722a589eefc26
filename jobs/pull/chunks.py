"""Cut what is missing into chunks that suit the cluster's size and the server's limits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hindsight.jobs.errors import SourceError
from hindsight.jobs.memory import MemoryPlan
from hindsight.jobs.pull.coverage import Signal, Stretch
from hindsight.jobs.pull.state.runs import LONGEST_STEP_MS
from hindsight.jobs.sources.prometheus.blocks import joined
from hindsight.jobs.sources.prometheus.faults import TooLarge
from hindsight.jobs.sources.prometheus.reader import Reader
from hindsight.jobs.sources.prometheus.series import Selector, SeriesBlock

# Decoded, this many samples take 128 MB.
_SAMPLES_PER_CHUNK = 8_000_000
# Each chunk costs a series' labels anew, so ever shorter chunks would make time grow with the
# square of the cluster. This many samples take less memory than those labels.
_LEAST_SAMPLES_PER_SERIES = 64
# Each divides a day, so that no chunk spans two.
_CHUNK_MINUTES = (1440, 720, 480, 360, 240, 180, 120, 60, 30, 15)
_SHORTEST_PIECE_MS = 10_000


class Chunk(NamedTuple):
    """Minutes since the epoch, from `start` up to `end`."""

    signal: Signal
    start: int
    end: int


class ChunkReader:
    """Reads one signal's series. Chunks follow the size of the last; requests shrink if refused."""

    def __init__(
        self, selectors: Sequence[Selector], per_minute: float, memory: MemoryPlan
    ) -> None:
        self._selectors, self._most_samples = selectors, memory.batch(_SAMPLES_PER_CHUNK)
        self._samples_per_minute, self._series = per_minute, 0
        self._longest_piece_ms = 2**62

    def chunks(self, signal: Signal, missing: Sequence[Stretch], cut: int) -> Iterator[Chunk]:
        """Oldest first, as those are the next to expire. No chunk spans the minute `cut`."""
        for start, end, *_ in missing:
            while start < end:
                samples = max(self._most_samples, _LEAST_SAMPLES_PER_SERIES * self._series)
                affordable = samples / max(self._samples_per_minute, 1)
                length = next((n for n in _CHUNK_MINUTES if n <= affordable), _CHUNK_MINUTES[-1])
                stop = min(start - start % length + length, end, cut if start < cut else end)
                yield Chunk(signal, start, stop)
                start = stop

    def learn_from(self, copy: "ChunkReader") -> None:
        """Take over what a copy found out on a worker."""
        self._samples_per_minute, self._series = copy._samples_per_minute, copy._series
        self._longest_piece_ms = min(self._longest_piece_ms, copy._longest_piece_ms)

    def read(self, reader: Reader, start_ms: int, end_ms: int, thin_ms: int) -> SeriesBlock:
        pieces, position = [], start_ms
        while position < end_ms:
            stop = min(position + self._longest_piece_ms, end_ms)
            try:
                pieces.append(reader.read(self._selectors, position, stop, thin_ms))
                position = stop
            except TooLarge as refusal:
                if stop - position <= _SHORTEST_PIECE_MS:
                    raise SourceError(
                        f"even {_SHORTEST_PIECE_MS // 1000} seconds of series are refused as too "
                        f"much ({refusal}). Raise that limit, or read a part with --select."
                    ) from None
                half = max((stop - position + 1) // 2, _SHORTEST_PIECE_MS)
                self._longest_piece_ms = min(self._longest_piece_ms, half)
        block = pieces[0] if len(pieces) == 1 else joined(pieces)
        if len(block.values):
            # Over the time that has samples, which at the edge of retention is not all of it.
            firsts, lasts = (
                block.times_ms[block.offsets[:-1]],
                block.times_ms[block.offsets[1:] - 1],
            )
            seen_ms = int(lasts.max() - firsts.min())
            self._samples_per_minute = len(block.values) / max(seen_ms / 60_000, 1)
            # Those at its end: short-lived ones would ask for ever longer chunks.
            self._series = int((lasts > lasts.max() - LONGEST_STEP_MS).sum())
        return block
