"""What became of one cluster of a fleet, and how that is told."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from hindsight.jobs.console import as_known, log
from hindsight.jobs.errors import HindsightError, as_failure
from hindsight.reports.fleet import Standing


@dataclass(frozen=True)
class Account:
    standing: Standing
    failure: HindsightError | None = None

    @classmethod
    def failed(cls, name: str, fault: Exception) -> "Account":
        error = plainly(fault)
        return cls(Standing.failed(name, str(error)), error)


def plainly(fault: Exception) -> HindsightError:
    """With the user's own paths, and not those of their copies."""
    error = as_failure(fault)
    return type(error)(as_known(str(error)))


def together(failures: Mapping[str, HindsightError]) -> HindsightError:
    """One error for those of several clusters, with the highest exit code."""
    worst = max(failures.values(), key=lambda error: error.exit_code)
    return type(worst)("\n".join(f"{name}: {error}" for name, error in failures.items()))


@contextmanager
def spoken_of(name: str) -> Iterator[None]:
    """The terminal's messages begin with the cluster's name. Those that a run records do not."""
    terminal = log.handlers

    class Naming(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            named = {"levelno": record.levelno, "msg": f"{name}: {record.getMessage()}"}
            for handler in terminal:
                handler.handle(logging.makeLogRecord(named))

    log.handlers = [Naming()]
    try:
        yield
    finally:
        log.handlers = terminal
