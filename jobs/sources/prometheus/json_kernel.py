"""Lift the long arrays of numbers out of JSON, so that what is left is small enough for `json`."""

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.kernel import inlined, kernel

Bytes = NDArray[np.uint8]

_QUOTE, _BACKSLASH, _COMMA, _COLON, _OPEN, _CLOSE, _SPACE, _ZERO = b'"\\,:[] 0'
_VALUES = np.frombuffer(b'"values"', np.uint8)
_TIMESTAMPS = np.frombuffer(b'"timestamps"', np.uint8)
_NULL = np.frombuffer(b"null", np.uint8)
_NAN = np.frombuffer(b"NaN", np.uint8)


@inlined
def _is_word(text: Bytes, start: int, end: int, word: Bytes) -> bool:
    if end - start != len(word):
        return False
    differences = 0
    for i in range(len(word)):
        differences += text[start + i] != word[i]
    return differences == 0


@inlined
def _skip_space(text: Bytes, at: int) -> int:
    while at < len(text) and text[at] <= _SPACE:
        at += 1
    return at


@inlined
def _lift_number(text: Bytes, at: int, digits: Bytes, size: int) -> tuple[int, int]:
    """Copy a bare or quoted number. Returns the position after it, or -1, and the new size."""
    is_quoted = text[at] == _QUOTE
    at += is_quoted
    start = at
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte <= _QUOTE or byte in (_COMMA, _CLOSE):
            break
        digits[np.uint64(size)] = byte
        at, size = at + 1, size + 1
    if at == start or at == len(text) or (text[at] == _QUOTE) != is_quoted:
        return -1, size
    if _is_word(text, start, at, _NULL):
        for i in range(3):
            digits[size - 4 + i] = _NAN[i]
        size -= 1
    return at + is_quoted, size


@inlined
def _lift_array(
    text: Bytes, at: int, in_pairs: bool, digits: Bytes, ends: NDArray[np.int32], count: int
) -> tuple[int, int]:
    """Copy `[1,2]`, or in pairs `[[1,"2"]]`. Returns the next position, or -1, and the count."""
    depth, pair_start, last = 1, count, _OPEN
    at += 1
    while depth:
        at = _skip_space(text, at)
        if at == len(text):
            return -1, count
        byte = int(text[at])
        if byte in (_COMMA, _CLOSE):
            is_empty = last == _OPEN and byte == _CLOSE
            if last in (_COMMA, _OPEN) and not is_empty:
                return -1, count
            if byte == _CLOSE and depth == 2 and count != pair_start + 2:
                return -1, count
            depth -= byte == _CLOSE
            at += 1
        elif last not in (_COMMA, _OPEN) or (byte == _OPEN) != (in_pairs and depth == 1):
            return -1, count
        elif byte == _OPEN:
            depth, pair_start, at = 2, count, at + 1
        else:
            at, size = _lift_number(text, at, digits, int(ends[count]))
            if at < 0:
                return -1, count
            count += 1
            ends[count] = size
        last = byte
    return at, count


@kernel
def lift_numbers(
    text: Bytes,
    in_pairs: bool,
    rest: Bytes,
    digits: Bytes,
    ends: NDArray[np.int32],
    arrays: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Copy `text` to `rest`, emptying each array under a key "values" or "timestamps".

    Number `i` is spelt in `digits[ends[i]:ends[i + 1]]`, and array `k` holds the numbers from
    `arrays[k]` to `arrays[k + 1]`. For n bytes, `rest` and `digits` need n places, `ends`
    n / 2 + 1 and `arrays` n / 11 + 1. Returns the size of `rest` and the counts of numbers and
    arrays; the size is -1 if an array is malformed.
    """
    at = size = count = array_count = 0
    ends[0] = arrays[0] = 0
    while at < len(text):
        start, at = at, at + 1
        if text[start] == _QUOTE:
            while at < len(text) and text[at] != _QUOTE:
                at += 2 if text[at] == _BACKSLASH else 1
            at = min(at + 1, len(text))
        for i in range(start, at):
            rest[size] = text[i]
            size += 1
        if _is_word(text, start, at, _VALUES) or _is_word(text, start, at, _TIMESTAMPS):
            colon = _skip_space(text, at)
            first = _skip_space(text, colon + 1)
            if first < len(text) and text[colon] == _COLON and text[first] == _OPEN:
                at, count = _lift_array(text, first, in_pairs, digits, ends, count)
                if at < 0:
                    return -1, 0, 0
                rest[size], rest[size + 1], rest[size + 2] = _COLON, _OPEN, _CLOSE
                size, array_count = size + 3, array_count + 1
                arrays[array_count] = count
    return size, count, array_count
