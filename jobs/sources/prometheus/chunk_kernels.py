"""Walk a remote-read stream and decode its XOR chunks. No input can lead outside an array.

A frame is a varint length, a CRC-32C and a ChunkedReadResponse:

    ChunkedReadResponse  1: ChunkedSeries (repeated)   2: query index
    ChunkedSeries        1: Label (repeated)           2: Chunk (repeated)
    Chunk                1, 2: first and last time     3: encoding   4: data

XOR data is a 16-bit count, the first time (a signed varint) and value (64 bits), the first step
(a varint), and from there a stream of bits: the change in step, then the value XOR the last one.
"""

from typing import Any

import numpy as np
from numpy import int64, uint64
from numpy.typing import NDArray

from hindsight.analysis.kernel import inlined, kernel

Bytes = NDArray[np.uint8]
Table = NDArray[np.int64]

XOR = 1
_STALE_MARKER = 0x7FF0000000000002
_MALFORMED = -1
_VARINT, _FIXED_64, _SIZED, _FIXED_32 = 0, 1, 2, 5


@inlined
def _varint(data: Bytes, at: int, end: int) -> tuple[Any, int]:
    """The number and the position after it, which is past `end` if it is cut short."""
    number = 0
    for shift in range(0, 70, 7):
        if at >= end:
            break
        byte: Any = int64(data[at])
        at += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
    return 0, end + 1


@inlined
def _field(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """The tag, the number or else where the content starts, and the position after the field."""
    tag, at = _varint(data, at, end)
    kind = tag & 7
    if kind == _FIXED_64:
        value, after = at, at + 8
    elif kind == _FIXED_32:
        value, after = at, at + 4
    else:
        value, after = _varint(data, at, end)
        if kind == _SIZED and 0 <= value <= end - after:
            value, after = after, after + value
        elif kind != _VARINT:
            after = end + 1
    return (tag, value, after) if after <= end and tag > 0 else (_MALFORMED, 0, end)


@inlined
def _index_chunk(data: Bytes, at: int, end: int) -> tuple[int, int, int, int]:
    """Where the data starts and ends, its encoding and its count of samples; -1 if malformed."""
    first = last = encoding = 0
    while at < end:
        tag, value, at = _field(data, at, end)
        if tag == _MALFORMED:
            return 0, 0, 0, -1
        if tag == 3 << 3 | _VARINT:
            encoding = value
        elif tag == 4 << 3 | _SIZED:
            first, last = value, at
    if encoding != XOR:
        return first, last, encoding, 0
    if last - first < 2:
        return 0, 0, 0, -1
    count: Any = int64(data[first]) << 8 | int64(data[first + 1])
    # A sample takes at least two bits, so a false count cannot claim much memory.
    return first, last, encoding, count if count <= 4 * (last - first) else -1


@kernel
def index_stream(data: Bytes, frames: Table, series: Table, chunks: Table) -> tuple[int, ...]:
    """Fill in as many rows as fit, up to the first frame that is not well formed.

    frames: start, end, CRC, query index.  series: frame, start and end of its labels.
    chunks: series, start, end, encoding, count of samples.
    Returns the rows that each table needs, and where the last good frame ends.
    """
    frame_count = series_count = chunk_count = done = 0
    while done < len(data):
        size, at = _varint(data, done, len(data))
        if not 0 <= size <= len(data) - at - 4:
            break
        crc: Any = 0
        for i in range(4):
            crc = crc << 8 | int64(data[at + i])
        start, end = at + 4, at + 4 + size
        at, query, is_sound = start, 0, True
        while at < end and is_sound:
            tag, value, at = _field(data, at, end)
            is_sound = tag != _MALFORMED
            if tag == 2 << 3 | _VARINT:
                query = value
            elif tag == 1 << 3 | _SIZED:
                labels_end, chunk_count = _index_series(
                    data, value, at, series_count, chunks, chunk_count
                )
                is_sound = labels_end >= 0
                if series_count < len(series):
                    row = series[series_count]
                    row[0], row[1], row[2] = frame_count, value, labels_end
                series_count += 1
        if not is_sound:
            break
        if frame_count < len(frames):
            row = frames[frame_count]
            row[0], row[1], row[2], row[3] = start, end, crc, query
        frame_count += 1
        done = end
    return frame_count, series_count, chunk_count, done


@inlined
def _index_series(
    data: Bytes, at: int, end: int, number: int, chunks: Table, chunk_count: int
) -> tuple[int, int]:
    """Returns where the labels end, or -1 if malformed, and the new count of chunks."""
    labels_end = at
    while at < end:
        tag, value, at = _field(data, at, end)
        if tag == _MALFORMED:
            return -1, chunk_count
        if tag == 1 << 3 | _SIZED:
            labels_end = at
        elif tag == 2 << 3 | _SIZED:
            first, last, encoding, count = _index_chunk(data, value, at)
            if count < 0:
                return -1, chunk_count
            if chunk_count < len(chunks):
                row = chunks[chunk_count]
                row[0], row[1], row[2], row[3], row[4] = number, first, last, encoding, count
            chunk_count += 1
    return labels_end, chunk_count


@inlined
def _peek(data: Bytes, bit: int) -> Any:
    """At least 57 bits from `bit` on, at the top of a word. Past the end they are zero."""
    at, word = uint64(bit >> 3), uint64(0)
    if at + uint64(8) <= uint64(len(data)):
        for i in range(8):  # Compiles to one load.
            word |= uint64(data[at + uint64(i)]) << uint64(56 - 8 * i)
    else:
        for i in range(len(data) - (bit >> 3)):
            word |= uint64(data[at + uint64(i)]) << uint64(56 - 8 * i)
    return word << uint64(bit & 7)


@inlined
def _top(word: Any, count: int) -> Any:
    return int64(word >> uint64(64 - count))


@inlined
def _bits(data: Bytes, bit: int, count: int) -> Any:
    if count <= 57:
        return _top(_peek(data, bit), count)
    return _top(_peek(data, bit), count - 32) << 32 | _top(_peek(data, bit + count - 32), 32)


@inlined
def _step_change(data: Bytes, bit: int, word: Any) -> tuple[int, int]:
    """A change that is not zero, and the position after it."""
    prefix = _top(word, 4)
    if prefix == 0b1111:
        return _bits(data, bit + 4, 64), bit + 68
    skip, width = (2, 14) if prefix < 0b1100 else (3, 17) if prefix < 0b1110 else (4, 20)
    change = _top(word << uint64(skip), width)
    return change - (1 << width) if change > 1 << (width - 1) else change, bit + skip + width


@inlined
def _decode_chunk(data: Bytes, at: int, end: int, times: Table, values: Table) -> bool:
    """Decode `len(times)` samples, with the values as bits. Returns whether they were there."""
    zigzag, at = _varint(data, at + 2, end)
    time = _top(uint64(zigzag), 63) ^ -(zigzag & 1)
    value = _bits(data, at * 8, 64)
    times[0], values[0] = time, value
    at, step = at + 8, 0
    if len(times) > 1:
        step, at = _varint(data, at, end)
    bit, width, trailing, i = at * 8, 64, 0, 1
    while i < len(times):
        if i > 1:
            word = _peek(data, bit)
            if _top(word, 32) == 0 and i + 16 <= len(times):  # Sixteen times no change at all.
                for k in range(16):
                    times[uint64(i + k)], values[uint64(i + k)] = time + (k + 1) * step, value
                time, bit, i = time + 16 * step, bit + 32, i + 16
                continue
            if _top(word, 1):
                change, bit = _step_change(data, bit, word)
                step += change
            else:
                bit += 1
        word = _peek(data, bit)
        if _top(word, 2) == 0b11:
            width = (_top(word, 13) & 63) or 64
            trailing = 64 - (_top(word, 7) & 31) - width
            if trailing < 0:
                return False
            bit += 11
        if _top(word, 1):
            value ^= _bits(data, bit + 2, width) << trailing
            bit += 1 + width
        bit += 1
        time += step
        times[uint64(i)], values[uint64(i)] = time, value
        i += 1
    return bit <= end * 8


@kernel
def decode_chunks(
    data: Bytes,
    chunks: Table,
    start_ms: int,
    end_ms: int,
    thin_ms: int,
    times: Table,
    values: Table,
    kept: Table,
) -> tuple[bool, bool]:
    """Decode chunks that are sorted by series, and keep the live samples in [start, end).

    `times` and `values` have room for every sample, and `kept` counts them for each series.
    Returns whether all chunks were sound, and whether each series' times rose strictly.
    """
    size, is_ordered = 0, True
    for row in range(len(chunks)):
        series, count = chunks[row, 0], chunks[row, 4]
        if count == 0:
            continue
        new_times, new_values = times[size : size + count], values[size : size + count]
        if not _decode_chunk(data, chunks[row, 1], chunks[row, 2], new_times, new_values):
            return False, False
        unwanted = falls = 0
        for i in range(count):
            time = new_times[i]
            unwanted += (time < start_ms) | (time >= end_ms) | (new_values[i] == _STALE_MARKER)
        if unwanted:
            count = _drop_unwanted(new_times, new_values, start_ms, end_ms)
        for i in range(count - 1):
            falls += new_times[uint64(i + 1)] <= new_times[i]
        if falls or (count and kept[series] and new_times[0] <= times[size - 1]):
            is_ordered = False
        if thin_ms:
            count = _thin(new_times[:count], new_values[:count], thin_ms)
        kept[series] += count
        size += count
    return True, is_ordered


@inlined
def _drop_unwanted(times: Table, values: Table, start_ms: int, end_ms: int) -> int:
    count = 0
    for i in range(len(times)):
        if start_ms <= times[i] < end_ms and values[i] != _STALE_MARKER:
            times[count], values[count] = times[i], values[i]
            count += 1
    return count


@inlined
def _thin(times: Table, values: Table, longest_ms: int) -> int:
    """Keep the first and last two samples of each run of one value with no step over
    `longest_ms`, and between them just enough to make no such step."""
    count = min(1, len(times))
    for i in range(1, len(times)):
        if (
            i + 2 >= len(times)
            or not values[count - 1] == values[i] == values[i + 1] == values[i + 2]
            or max(times[i + 1] - times[count - 1], times[i + 2] - times[i + 1]) > longest_ms
        ):
            times[count], values[count] = times[i], values[i]
            count += 1
    return count
