"""As much of the protobuf wire format as remote read's request and labels need."""

from collections.abc import Iterator


def _varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def number_field(field: int, number: int) -> bytes:
    return _varint(field << 3) + _varint(number)


def bytes_field(field: int, content: bytes) -> bytes:
    return _varint(field << 3 | 2) + _varint(len(content)) + content


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the position after it."""
    number = 0
    for count, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, at + count + 1
    raise ValueError("a number is cut short")


def fields(message: bytes, wanted: int) -> Iterator[bytes]:
    """The content of each field with this number; that of a varint is still encoded."""
    at, size = 0, len(message)
    while at < size:
        if at + 1 < size and message[at] & 0x87 == 2 and message[at + 1] < 0x80:
            tag, start = message[at], at + 2  # Nearly every field is a short string.
            at = start + message[at + 1]
        else:
            tag, start = read_varint(message, at)
            if tag & 7 == 2:
                length, start = read_varint(message, start)
                at = start + length
            elif tag & 7 == 0:
                at = read_varint(message, start)[1]
            elif tag & 7 in (1, 5):
                at = start + (8 if tag & 7 == 1 else 4)
            else:
                raise ValueError("a field is of no known type")
        if at > size:
            raise ValueError("a field is cut short")
        if tag >> 3 == wanted:
            yield message[start:at]


def field(message: bytes, wanted: int) -> bytes:
    """The content of the first such field; empty if there is none."""
    return next(fields(message, wanted), b"")
