"""Turn the bytes of a streamed remote-read reply into samples.

Whatever is wrong with the bytes is a ValueError.
"""

from collections.abc import Callable
from dataclasses import dataclass

import google_crc32c
import numpy as np
import pyarrow as pa

from hindsight.jobs.sources.prometheus.blocks import joined, without_empty_series
from hindsight.jobs.sources.prometheus.chunk_kernels import XOR, Table, decode_chunks, index_stream
from hindsight.jobs.sources.prometheus.series import Labels, SeriesBlock


class BrokenOff(ValueError):
    """The stream ends in something that is no frame, which may be the server's last words."""

    def __init__(self, rest: bytes) -> None:
        super().__init__("a frame is incomplete or malformed")
        self.rest = rest


@dataclass(frozen=True)
class ChunkStream:
    """A reply whose frames are whole and match their checksums. See `index_stream`."""

    body: bytes
    frames: Table
    series: Table
    chunks: Table

    @classmethod
    def of(cls, body: bytes) -> "ChunkStream":
        data = np.frombuffer(body, np.uint8)
        sizes = [len(body) // 100, len(body) // 100, len(body) // 40]  # Nearly always enough.
        for _ in range(2):
            tables = [np.empty(shape, np.int64) for shape in zip(sizes, (4, 3, 5), strict=True)]
            *sizes, end = index_stream(data, *tables)
            if end < len(body):
                raise BrokenOff(body[end:])
            if all(size <= len(table) for size, table in zip(sizes, tables, strict=True)):
                break
        stream = cls(body, *(table[:size] for size, table in zip(sizes, tables, strict=True)))
        starts, ends, checksums, _ = stream.frames.T.tolist()
        if [google_crc32c.value(body[a:b]) for a, b in zip(starts, ends, strict=True)] != checksums:
            raise ValueError("a frame does not match its checksum")
        return stream

    @property
    def last_query(self) -> int | None:
        return int(self.frames[-1, 3]) if len(self.frames) else None

    @property
    def sample_count(self) -> int:
        return int(self.chunks[:, 4].sum())

    @property
    def unknown_encodings(self) -> list[int]:
        encodings = self.chunks[:, 3]
        return sorted(set(encodings[encodings != XOR].tolist()))

    def decode(
        self,
        labels_of: Callable[[int, bytes], Labels | None],
        start_ms: int,
        end_ms: int,
        thin_ms: int = 0,
    ) -> SeriesBlock:
        """`labels_of` takes a query's index and encoded labels; for None the series is left out.

        It gives the same object for the same labels, so that pieces of a series are joined.
        """
        frames, starts, ends = self.series.T
        places = zip(self.frames[frames, 3].tolist(), starts.tolist(), ends.tolist(), strict=True)
        found = [labels_of(query, self.body[start:end]) for query, start, end in places]
        distinct = {id(labels): labels for labels in found if labels is not None}
        numbers = {key: number for number, key in enumerate(distinct)}
        series = np.array([numbers.get(id(labels), -1) for labels in found], np.int64)
        series = series[self.chunks[:, 0]]
        order = np.argsort(series, kind="stable")[np.count_nonzero(series < 0) :]
        chunks = self.chunks.take(order, axis=0)
        chunks[:, 0] = series[order]

        size = self.sample_count
        # Arrow's pool reuses memory, where fresh pages would cost as much as the decoding.
        times, values = np.frombuffer(pa.allocate_buffer(16 * size), np.int64).reshape(2, size)
        kept = np.zeros(len(distinct), np.int64)
        data = np.frombuffer(self.body, np.uint8)
        is_sound, is_ordered = decode_chunks(
            data, chunks, start_ms, end_ms, thin_ms, times, values, kept
        )
        if not is_sound:
            raise ValueError("a chunk holds fewer samples than it claims")
        if thin_ms and not is_ordered:  # Chunks that overlap can only be joined whole.
            return self.decode(labels_of, start_ms, end_ms)
        block = without_empty_series(list(distinct.values()), kept, times, values.view(np.float64))
        return block if is_ordered else joined([block])
