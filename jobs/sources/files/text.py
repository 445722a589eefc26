"""A user's file as text, however it was compressed or encoded."""

import codecs
import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from hindsight.analysis.units import MIB, format_bytes
from hindsight.jobs.errors import InputError

MOST_TEXT_BYTES = 512 * MIB
MOST_LINE_BYTES = 2 * MIB
# Real exports shrink 10 to 100 times. A run of one byte shrinks 1,000 times and more.
MOST_EXPANSION = 500
_FREE_EXPANSION_BYTES = 64 * MIB

_CHUNK_BYTES = MIB
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd"}
_UNREADABLE = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\xfd7zXZ\x00": "compressed with xz. Unpack it, or use gzip or zstd",
    b"BZh91AY": "compressed with bzip2. Unpack it, or use gzip or zstd",
}


def read_text(path: Path, name: str | None = None) -> str:
    """The whole text, with plain newlines. `name` stands for the path in messages."""
    name = name or str(path)
    pieces, size = [], 0
    for piece in text_chunks(path, name):
        size += len(piece)
        if size > MOST_TEXT_BYTES:
            raise InputError(
                f"{name} holds more than {format_bytes(MOST_TEXT_BYTES)} of text, the limit for "
                "this kind of file. Split it into several files."
            )
        pieces.append(piece)
    return "".join(pieces)


def text_chunks(path: Path, name: str) -> Iterator[str]:
    """UTF-8, or UTF-16 as PowerShell and Excel write it, in pieces with plain newlines."""
    chunks = byte_chunks(path, name)
    first = next(chunks, b"")
    for magic, what in _UNREADABLE.items():
        if first.startswith(magic):
            raise InputError(f"{name} is {what}.")
    decoder = codecs.getincrementaldecoder(json.detect_encoding(first))()
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    line = 1
    for chunk in chain([first], chunks, [b""]):
        try:
            text = newlines.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise InputError(f"{name}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
        if "\0" in text:
            raise InputError(f"{name} is not text: it holds NUL bytes. Check that it is the file.")
        line += text.count("\n")
        yield text


def byte_chunks(path: Path, name: str) -> Iterator[bytes]:
    """The file's bytes, unpacked if they start as gzip or zstd do."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. Check the path.") from None
    with file:
        start = file.peek(4)
        codec = next((codec for magic, codec in _CODECS.items() if start.startswith(magic)), None)
        if codec is None:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
        else:
            yield from _unpacked(file, codec, path.stat().st_size, name)


def _unpacked(file: object, codec: str, packed_bytes: int, name: str) -> Iterator[bytes]:
    import pyarrow as pa

    room = _FREE_EXPANSION_BYTES + MOST_EXPANSION * packed_bytes
    try:
        with pa.CompressedInputStream(file, codec) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                room -= len(chunk)
                if room < 0:
                    raise InputError(
                        f"{name} unpacks to more than {MOST_EXPANSION} times its size, which is "
                        "the limit. If it is what you meant to read, unpack it first."
                    )
                yield chunk
    except OSError as error:
        raise InputError(
            f"{name} is a damaged or cut-off {codec} file ({error}). Copy it again."
        ) from None


def line_blocks(path: Path, name: str) -> Iterator[str]:
    """The text in pieces of whole lines, each of which ends with a newline."""
    rest, lines = "", 0
    for chunk in text_chunks(path, name):
        if len(rest) + len(chunk.partition("\n")[0]) > MOST_LINE_BYTES:
            raise InputError(
                f"{name}, line {lines + 1} is longer than {format_bytes(MOST_LINE_BYTES)}, which "
                "is the limit. Check that it is the file you meant."
            )
        block, newline, rest = (rest + chunk).rpartition("\n")
        lines += chunk.count("\n")
        yield block + newline
    if rest:
        yield rest + "\n"


def shown(value: object) -> str:
    """A value for a message: quoted, short, and unable to steer a terminal."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
