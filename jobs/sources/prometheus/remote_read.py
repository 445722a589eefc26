"""Streamed remote read: the server sends its compressed chunks as they lie on disk."""

import sys
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import cramjam
import google_crc32c

from hindsight.jobs.sources.prometheus import protobuf
from hindsight.jobs.sources.prometheus.blocks import check_size, joined
from hindsight.jobs.sources.prometheus.connection import Connection
from hindsight.jobs.sources.prometheus.external_labels import (
    ExternalLabels,
    find_external_labels,
    literal,
)
from hindsight.jobs.sources.prometheus.faults import NotOffered, TooLarge
from hindsight.jobs.sources.prometheus.protobuf import bytes_field, number_field
from hindsight.jobs.sources.prometheus.query_api import broken_off, damaged
from hindsight.jobs.sources.prometheus.series import Labels, Matcher, Selector, SeriesBlock

if TYPE_CHECKING:
    from hindsight.jobs.sources.prometheus.chunk_stream import ChunkStream

_HEADERS = {
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "Accept-Encoding": "identity",
    "X-Prometheus-Remote-Read-Version": "0.1.0",
}
_OPERATORS = ("=", "!=", "=~", "!~")
_STREAMED_XOR_CHUNKS = 1
_GLANCE_MS = 120_000
_LABEL_SETS_ALWAYS_KEPT = 100_000
_SERVER_CHUNK_MS = 2 * 3_600_000

_Pairs = frozenset[tuple[str, str]]


class _Query(NamedTuple):
    selector: Selector
    first_ms: int
    last_ms: int  # Included.


class RemoteRead:
    """The stream has no end mark, so one that is cut between two frames looks whole.

    Hence each request ends with a query for one sample that is known to exist, the witness.
    Queries are answered in order, so a reply that ends with the witness has lost nothing.
    """

    name = "remote-read"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._witness: _Query | None = None
        self._external = ExternalLabels({}, ())
        self._label_sets: dict[tuple[bytes, _Pairs], Labels] = {}
        self._selectors_at_once = sys.maxsize

    def probe(self) -> None:
        self._fetch([_Query(Selector("hindsight_probe"), 0, 1)], retries=1)

    def read(
        self, selectors: Sequence[Selector], start_ms: int, end_ms: int, thin_ms: int = 0
    ) -> SeriesBlock:
        """A short span is mostly labels, so if it is too large, only fewer selectors help."""
        blocks, done = [], 0
        while done < len(selectors):
            some = selectors[done : done + self._selectors_at_once]
            try:
                blocks.append(self._read(some, start_ms, end_ms, thin_ms))
                done += len(some)
            except TooLarge:
                if len(some) == 1 or end_ms - start_ms > _SERVER_CHUNK_MS:
                    raise
                self._selectors_at_once = len(some) // 2
        block = blocks[0] if len(blocks) == 1 else joined(blocks)
        if len(self._label_sets) > max(_LABEL_SETS_ALWAYS_KEPT, 2 * len(block.labels)):
            self._label_sets = {}  # Most are of series that no longer come.
        return block

    def _read(
        self, selectors: Sequence[Selector], start_ms: int, end_ms: int, thin_ms: int
    ) -> SeriesBlock:
        selectors = [Selector(metric, tuple(map(literal, own))) for metric, own in selectors]
        for _ in range(2):  # Retention may have taken the witness, so a second one is tried.
            with self._lock:
                self._witness = self._witness or self._find_witness(selectors, start_ms, end_ms)
                witness, external = self._witness, self._external
            if witness is None:
                return SeriesBlock.empty()
            variants = external.variants()
            queries = [
                _Query(Selector(metric, (*own, *more)), start_ms, end_ms - 1)
                for metric, own in selectors
                for more, _ in variants
            ]
            stream = self._open(self._fetch([*queries, witness]))
            if stream.last_query == len(queries):
                appended = [pairs for _ in selectors for _, pairs in variants]
                return self._decode(stream, appended, start_ms, end_ms, thin_ms)
            self._witness = None
        raise damaged(self._connection, "the stream ended before its last frame")

    def _fetch(self, queries: Sequence[_Query], retries: int | None = None) -> bytes:
        request = b"".join(bytes_field(1, _encoded(query)) for query in queries)
        request += number_field(2, _STREAMED_XOR_CHUNKS)
        body = bytes(cramjam.snappy.compress_raw(request))
        reply = self._connection.post("read", body, _HEADERS, retries=retries)
        if "x-streamed-protobuf" not in reply.content_type:
            raise NotOffered(
                f"{self._connection.name} does not stream remote read; it answers with "
                f"{self._connection.quote(reply.content_type or 'no content type')}. "
                "Use --transport range."
            )
        return reply.body

    def _find_witness(
        self, selectors: Sequence[Selector], start_ms: int, end_ms: int
    ) -> _Query | None:
        """None if nothing matches. Needs no kernel, so the first download starts at once."""
        middle = (start_ms + end_ms) // 2
        glance = [
            _Query(selector, middle, min(middle + _GLANCE_MS, end_ms - 1)) for selector in selectors
        ]
        everything = [_Query(selector, start_ms, end_ms - 1) for selector in selectors]
        body = self._fetch(glance) or self._fetch(everything)
        if not body:
            return None
        try:
            size, at = protobuf.read_varint(body, 0)
            checksum, frame = body[at : at + 4], body[at + 4 : at + 4 + size]
            if google_crc32c.value(frame) != int.from_bytes(checksum):
                raise ValueError("a frame does not match its checksum")
            series = protobuf.field(frame, 1)
            time_ms, _ = protobuf.read_varint(protobuf.field(protobuf.field(series, 2), 1), 0)
            labels = _decoded_labels(series, frozenset())
        except ValueError as error:
            self._open(body)  # It may have a better explanation.
            raise damaged(self._connection, error) from None
        self._external = find_external_labels(self._connection, labels, time_ms)
        own = labels.keys() - self._external.pairs.keys() - {"__name__"}
        matchers = tuple(Matcher(name, "=", labels[name]) for name in sorted(own))
        return _Query(Selector(labels.get("__name__", ""), matchers), time_ms, time_ms + 1)

    def _open(self, body: bytes) -> "ChunkStream":
        from hindsight.jobs.sources.prometheus.chunk_stream import BrokenOff, ChunkStream

        try:
            stream = ChunkStream.of(body)
        except BrokenOff as error:
            raise broken_off(self._connection, error.rest, error) from None
        except ValueError as error:
            raise damaged(self._connection, error) from None
        if encodings := stream.unknown_encodings:
            raise NotOffered(
                f"{self._connection.name} sends chunks in encoding {encodings[0]}"
                f"{' (XOR2)' if encodings[0] == 4 else ''}, and only XOR can be decoded. "
                "Use --transport range."
            )
        return stream

    def _decode(
        self,
        stream: "ChunkStream",
        appended: Sequence[_Pairs],
        start_ms: int,
        end_ms: int,
        thin_ms: int,
    ) -> SeriesBlock:
        # At a scrape a minute, thinning keeps about a quarter.
        samples = stream.sample_count // (4 if thin_ms else 1)
        check_size(samples, len(stream.series), self._connection.name)
        known = self._label_sets

        def labels_of(query: int, encoded: bytes) -> Labels | None:
            if not 0 <= query < len(appended):
                return None
            key = (encoded, appended[query])
            return known.get(key) or known.setdefault(key, _decoded_labels(*key))

        try:
            return stream.decode(labels_of, start_ms, end_ms, thin_ms)
        except ValueError as error:
            raise damaged(self._connection, error) from None


def _encoded(query: _Query) -> bytes:
    matchers = (Matcher("__name__", "=", query.selector.metric), *query.selector.matchers)
    fields = [number_field(1, query.first_ms), number_field(2, query.last_ms)]
    for label, operator, value in matchers:
        kind = number_field(1, _OPERATORS.index(operator))
        name, text = label.encode(errors="replace"), value.encode(errors="replace")
        fields.append(bytes_field(3, kind + bytes_field(2, name) + bytes_field(3, text)))
    return b"".join(fields)


def _decoded_labels(series: bytes, appended: _Pairs) -> dict[str, str]:
    pairs = map(_decoded_pair, protobuf.fields(series, 1))
    return dict(pair for pair in pairs if pair[1] and pair not in appended)


@lru_cache(maxsize=1 << 16)
def _decoded_pair(label: bytes) -> tuple[str, str]:
    name, value = protobuf.field(label, 1), protobuf.field(label, 2)
    return sys.intern(name.decode(errors="replace")), value.decode(errors="replace")
