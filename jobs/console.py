"""Progress and warnings, on standard error. Jobs speak through `log`."""

import io
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from hindsight.jobs.errors import HindsightError

log = logging.getLogger("hindsight")

_SECONDS_BETWEEN_LINES = 5
_STAND_INS: dict[str, str] = {}


def as_known(text: str) -> str:
    """With the place that the user named, for each temporary copy of one."""
    for copy, place in list(_STAND_INS.items()):
        text = text.replace(copy, place)
    return text


@contextmanager
def known_as(copy: object, place: object) -> Iterator[None]:
    """Messages and errors name `place` where they would name its copy."""

    def rename(record: logging.LogRecord) -> bool:
        record.msg, record.args = as_known(record.getMessage()), ()
        return True

    _STAND_INS[str(copy)] = str(place)
    log.addFilter(rename)
    try:
        yield
    except HindsightError as error:
        raise type(error)(as_known(str(error))) from None
    finally:
        log.removeFilter(rename)
        del _STAND_INS[str(copy)]


class _Outlet(io.FileIO):
    """Drops what follows a failed write. A reader that has left, such as `head`, is no failure."""

    _is_lost = False

    def write(self, data: Any) -> int:
        if self._is_lost:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self._is_lost = True
            if isinstance(error, BrokenPipeError):
                return len(data)
            raise


def steady(stream: TextIO) -> TextIO:
    """The same stream, with which the work goes on to its own exit code, in any locale.

    It is written line by line, so that a log of both streams has them in order.
    """
    buffer = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True)


class _StandardError(logging.Handler):
    """Looks the stream up for each message, since a progress bar swaps it while it is shown."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()  # Several stages of a run meet the same prices and gaps.

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        if (line := prefix + record.getMessage()) not in self._said:
            self._said.add(line)
            print(line, file=sys.stderr)


def show_messages() -> None:
    log.handlers = [_StandardError()]
    log.setLevel(logging.INFO)
    log.propagate = False


@contextmanager
def held_back() -> Iterator[list[tuple[int, str]]]:
    """On a worker: collect this thread's messages, with their levels, for the client to show."""
    messages: list[tuple[int, str]] = []
    thread = threading.get_ident()

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if threading.get_ident() == thread:
                messages.append((record.levelno, record.getMessage()))

    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(keeper := Keeper())
    try:
        yield messages
    finally:
        log.removeHandler(keeper)


@contextmanager
def progress(task: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the work just done: a bar on a terminal, lines in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            handle = bar.add_task(task, total=total)
            yield lambda amount: bar.advance(handle, amount)
        return

    done, shown_at = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, shown_at
        done += amount
        if time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES:
            shown_at = time.monotonic()
            log.info("%s: %.0f%%", task, 100 * done / total)

    yield advance
