"""Write series as Prometheus TSDB blocks (index format 2, XOR chunks), far faster than promtool."""

import hashlib
import json
import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Floats = NDArray[np.float64]
Labels = dict[str, str]
LabelSet = tuple[tuple[str, str], ...]

HOUR = 3_600_000  # All times are Unix milliseconds.
DAY = 24 * HOUR
MIB = 1 << 20


class Series(NamedTuple):
    labels: Labels
    times: Ints
    values: Floats


CHUNK_SAMPLES = 120
CHUNK_RANGE = 2 * HOUR
SEGMENT_BYTES = 512 * MIB
STALE_BITS = 0x7FF0000000000002


def _crc_entry(value: int) -> int:
    for _ in range(8):
        value = (value >> 1) ^ (0x82F63B78 if value & 1 else 0)
    return value


CRC_TABLE = [_crc_entry(byte) for byte in range(256)]


def with_crc(data: bytes) -> bytes:
    """Append the CRC-32C."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return data + struct.pack(">I", crc ^ 0xFFFFFFFF)


def with_crcs(items: Sequence[bytes]) -> list[bytes]:
    """`with_crc` for many short strings at once."""
    sizes = np.array([len(item) for item in items])
    padded = b"".join(item.ljust(int(sizes.max()), b"\0") for item in items)
    columns = np.frombuffer(padded, np.uint8).reshape(len(items), -1).T.copy()
    table = np.array(CRC_TABLE, np.uint32)
    crcs = np.full(len(items), 0xFFFFFFFF, np.uint32)
    for position, column in enumerate(columns):
        updated = table.take(crcs.astype(np.uint8) ^ column) ^ (crcs >> 8)
        np.copyto(crcs, updated, where=position < sizes)
    return [
        item + struct.pack(">I", crc) for item, crc in zip(items, (~crcs).tolist(), strict=True)
    ]


def uvarint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def varint(value: int) -> bytes:
    return uvarint((value << 1) ^ (value >> 63))


def _string(text: str) -> bytes:
    data = text.encode()
    return uvarint(len(data)) + data


def _time_fields(times: Ints) -> tuple[Words, Words]:
    """Delta-of-delta codes and their widths in bits. Rows are samples, columns are chunks."""
    codes = np.zeros(times.shape, np.int64)
    widths = np.ones(times.shape, np.int64)
    dod = np.diff(times, 2, axis=0)
    if np.abs(dod).max(initial=0) >= 1 << 19:
        raise ValueError("gaps of over 8 minutes within a chunk are not supported")
    for prefix, prefix_bits, bits in ((0b1110, 4, 20), (0b110, 3, 17), (0b10, 2, 14)):
        fits = (dod != 0) & (dod > -(1 << bits - 1)) & (dod <= 1 << bits - 1)
        np.copyto(codes[2:], prefix << bits | dod & ((1 << bits) - 1), where=fits)
        np.copyto(widths[2:], prefix_bits + bits, where=fits)
    heads = [[varint(start) for start in times[0].tolist()]]
    heads += [[uvarint(step) for step in row] for row in np.diff(times[:2], axis=0).tolist()]
    for row, encoded in enumerate(heads):
        codes[row] = [int.from_bytes(item, "big") for item in encoded]
        widths[row] = [8 * len(item) for item in encoded]
    return codes.view(np.uint64), widths.view(np.uint64)


def encode_chunks(times: Ints, values: Words) -> list[bytes]:
    """Encode equally long XOR chunks, one per column, as chunk file records."""
    length, count = times.shape
    # Two bit fields per sample: (timestamp code + value control bits), (value payload).
    codes = np.zeros((length, 2, count), np.uint64)
    widths = np.zeros_like(codes)
    codes[:, 0], widths[:, 0] = _time_fields(times)
    codes[0, 1], widths[0, 1] = values[0], 64
    lead = np.full(count, 0xFF, np.uint64)
    trail = np.zeros(count, np.uint64)
    for row in range(1, length):
        xor = values[row] ^ values[row - 1]
        smeared = xor.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            smeared |= smeared >> shift
        new_lead = np.minimum(np.bitwise_count(~smeared), 31)
        new_trail = np.bitwise_count(~xor & (xor - 1))
        changed = xor != 0
        reframe = changed & ((new_lead < lead) | (new_trail < trail))
        np.copyto(lead, new_lead, where=reframe)
        np.copyto(trail, new_trail, where=reframe)
        size = (64 - lead - trail) * changed
        control = np.where(reframe, 0b11 << 11 | lead << 6 | size & 63, changed * np.uint64(0b10))
        control_bits = np.where(reframe, 13, 1 + changed).astype(np.uint64)
        codes[row, 0] = codes[row, 0] << control_bits | control
        widths[row, 0] += control_bits
        codes[row, 1], widths[row, 1] = xor >> trail, size

    # Pack the fields into big-endian words. numpy defines shifts by >= 64 bits as zero.
    stride = 2 * length + 1
    words = np.zeros(count * stride, np.uint64)
    base = np.arange(count) * stride
    cursor = np.zeros(count, np.uint64)
    for code, width in zip(codes.reshape(-1, count), widths.reshape(-1, count), strict=False):
        aligned, used = code << (64 - width), cursor & 63
        word = base + (cursor >> 6).view(np.int64)
        words[word] |= aligned >> used
        words[word + 1] = aligned << (64 - used)
        cursor += width
    packed = words.astype(">u8").tobytes()
    header = struct.pack(">BH", 1, length)
    spans = zip((base * 8).tolist(), ((cursor + 7) // 8).tolist(), strict=False)
    records = with_crcs([header + packed[start : start + size] for start, size in spans])
    return [uvarint(len(record) - 5) + record for record in records]


@dataclass(slots=True)
class Chunk:
    first: int
    last: int
    samples: int
    record: bytes = b""


class TsdbWriter:
    """Collects whole series, encodes them in batches, and writes one block per aligned range."""

    def __init__(self, block_range: int) -> None:
        self.block_range = block_range
        self.blocks: dict[int, dict[LabelSet, list[Chunk]]] = defaultdict(lambda: defaultdict(list))
        self.pending: dict[int, dict[bytes, Chunk]] = defaultdict(dict)  # By chunk length.
        self.series = self.samples = 0

    def add(self, series: Series) -> None:
        labels = tuple(sorted(item for item in series.labels.items() if item[1]))
        times, values = series.times, series.values
        self.series += 1
        self.samples += len(times)
        cuts = np.flatnonzero(np.diff(times // CHUNK_RANGE)) + 1
        for low, high in pairwise([0, *cuts.tolist(), len(times)]):
            size = math.ceil((high - low) / max(1, (high - low) // CHUNK_SAMPLES))
            for start in range(low, high, size):
                stop = min(start + size, high)
                # Most kube-state-metrics chunks are identical: encode each once per batch.
                raw = times[start:stop].tobytes() + values[start:stop].tobytes()
                batch = self.pending[stop - start]
                if (chunk := batch.get(raw)) is None:
                    chunk = batch[raw] = Chunk(
                        int(times[start]), int(times[stop - 1]), stop - start
                    )
                self.blocks[chunk.first // self.block_range][labels].append(chunk)
                if len(batch) >= 4096:
                    self._encode(stop - start)

    def _encode(self, length: int) -> None:
        batch = self.pending.pop(length)
        raw = np.frombuffer(b"".join(batch), np.int64).reshape(len(batch), -1).T.copy()
        records = encode_chunks(raw[:length], raw[length:].view(np.uint64))
        for chunk, record in zip(batch.values(), records, strict=False):
            chunk.record = record

    def write(self, directory: Path) -> None:
        for length in list(self.pending):
            self._encode(length)
        for block in self.blocks.values():
            _write_block(directory, dict(sorted(block.items())))


def _write_block(directory: Path, block: dict[LabelSet, list[Chunk]]) -> None:
    segment_header = struct.pack(">IB3x", 0x85BD40DD, 1)
    segments = [bytearray(segment_header)]
    chunks = [chunk for series in block.values() for chunk in series]
    refs = []
    for chunk in chunks:
        if len(segments[-1]) + len(chunk.record) > SEGMENT_BYTES:
            segments.append(bytearray(segment_header))
        refs.append((len(segments) - 1) << 32 | len(segments[-1]))
        segments[-1] += chunk.record
    index = _index(block, iter(refs))
    first, last = min(c.first for c in chunks), max(c.last for c in chunks)
    number = last << 80 | int.from_bytes(hashlib.sha256(index).digest()[:10], "big")
    ulid = "".join("0123456789ABCDEFGHJKMNPQRSTVWXYZ"[number >> s & 31] for s in range(125, -1, -5))
    samples = sum(chunk.samples for chunk in chunks)
    meta = {
        "ulid": ulid,
        "minTime": first,
        "maxTime": last + 1,
        "stats": {"numSamples": samples, "numSeries": len(block), "numChunks": len(chunks)},
        "compaction": {"level": 1, "sources": [ulid]},
        "version": 1,
    }
    (directory / ulid / "chunks").mkdir(parents=True)
    for position, segment in enumerate(segments, 1):
        (directory / ulid / "chunks" / f"{position:06d}").write_bytes(segment)
    (directory / ulid / "index").write_bytes(index)
    (directory / ulid / "meta.json").write_text(json.dumps(meta, indent=1))


def _table(entries: Sequence[bytes]) -> bytes:
    body = struct.pack(">I", len(entries)) + b"".join(entries)
    return struct.pack(">I", len(body)) + with_crc(body)


def _index(block: dict[LabelSet, list[Chunk]], refs: Iterator[int]) -> bytes:
    symbols = sorted({"", *(text for labels in block for pair in labels for text in pair)})
    symbol_refs = {text: uvarint(position) for position, text in enumerate(symbols)}
    out = bytearray(struct.pack(">IB", 0xBAAAD700, 2))
    symbols_at = len(out)
    out += _table([_string(text) for text in symbols])

    entries = []
    for labels, chunks in block.items():
        parts = [uvarint(len(labels)), *(symbol_refs[text] for pair in labels for text in pair)]
        ref = next(refs)
        head = chunks[0]
        parts += uvarint(len(chunks)), varint(head.first), uvarint(head.last - head.first)
        parts.append(uvarint(ref))
        for before, chunk in pairwise(chunks):
            previous_ref, ref = ref, next(refs)
            parts += uvarint(chunk.first - before.last), uvarint(chunk.last - chunk.first)
            parts.append(varint(ref - previous_ref))
        entries.append(b"".join(parts))
    series_at = len(out)
    postings: dict[tuple[str, str], list[bytes]] = defaultdict(list)
    for labels, entry in zip(block, with_crcs(entries), strict=False):
        out += bytes(-len(out) % 16)
        series_id = struct.pack(">I", len(out) // 16)
        for pair in (("", ""), *labels):
            postings[pair].append(series_id)
        out += uvarint(len(entry) - 4) + entry

    out += bytes(-len(out) % 4)
    postings_at = len(out)  # Also the start of the label indices: unused by readers, left empty.
    offsets = []
    for (name, value), ids in sorted(postings.items()):
        offsets.append(b"\x02" + _string(name) + _string(value) + uvarint(len(out)))
        out += _table(ids)
    label_table_at = len(out)
    out += _table([])
    postings_table_at = len(out)
    out += _table(offsets)
    toc = symbols_at, series_at, postings_at, label_table_at, postings_at, postings_table_at
    return bytes(out + with_crc(struct.pack(">6Q", *toc)))
