"""One cluster's whole job, as a task."""

import io
import threading
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

from hindsight.jobs.commands.run import command
from hindsight.jobs.fleet import luggage
from hindsight.jobs.fleet.accounts import Account, plainly
from hindsight.jobs.fleet.members import Values
from hindsight.jobs.run import publish_run
from hindsight.jobs.warehouse.database import open_warehouse
from hindsight.reports.fleet import standing_of
from hindsight.reports.results import Results

# A run records all warnings of its process, so the threads of one worker take turns.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Assignment:
    name: str
    values: Values = field(repr=False)
    files: dict[Path, bytes | None] | None = field(default=None, repr=False)  # If they travel.


def run_member(task: Assignment) -> tuple[Account, luggage.Results]:
    with _ONE_AT_A_TIME, redirect_stdout(io.StringIO()):
        if task.files is None:
            return _run(task.name, task.values), luggage.Results()
        with luggage.unpacked(task.values, task.files) as values:
            return _run(task.name, values), luggage.collect(values)


def _run(name: str, values: Values) -> Account:
    try:
        with command.arguments(values) as given:
            run_id, failure = publish_run(given["database"], given["stages"], given["report"].out)
            with open_warehouse(given["database"], "read") as warehouse:
                standing = standing_of(name, Results(warehouse.rows, run_id))
            return Account(standing, failure and plainly(failure))
    except Exception as fault:
        return Account.failed(name, fault)
