"""Run every cluster of a fleet, and report them together. One's failure stops no other."""

from collections.abc import Iterator, Mapping

from hindsight.jobs.commands.run import command
from hindsight.jobs.console import log
from hindsight.jobs.fleet import luggage
from hindsight.jobs.fleet.accounts import Account, spoken_of
from hindsight.jobs.fleet.member_run import Assignment, run_member
from hindsight.jobs.fleet.members import Values
from hindsight.jobs.fleet.report import publish_fleet
from hindsight.jobs.memory import MemoryPlan
from hindsight.jobs.tasks.parcels import Outcome, attempt
from hindsight.jobs.tasks.settings import WorkerSettings
from hindsight.jobs.tasks.workers import Workers, cores


def run_fleet(shared: Values, members: Mapping[str, Values]) -> None:
    command.built(shared)  # A mistake that all clusters share is told once.
    publish_fleet(members, _accounts(shared, members), shared["out"], "html")


def _accounts(shared: Values, members: Mapping[str, Values]) -> Iterator[Account]:
    """A cluster with a scheduler of its own is run from here, and its work is shared out there."""
    scheduler = shared["scheduler"]
    tasks = {name: values for name, values in members.items() if values["scheduler"] == scheduler}
    memory = MemoryPlan.within(shared["memory_limit"])
    at_once = memory.jobs(max(1, min(shared["workers"] or cores(), len(tasks))))
    if not scheduler and at_once == 1:  # Then each may use the whole machine.
        tasks = {}
    elif not scheduler:
        share = {"memory_limit": memory.share(at_once)}
        tasks = {
            name: values | share if values["memory_limit"] == shared["memory_limit"] else values
            for name, values in tasks.items()
        }
    with Workers(WorkerSettings(scheduler, at_once)) as workers:
        yield from _shared_out(workers, tasks)
    for name in (name for name in members if name not in tasks):
        with spoken_of(name):
            account, _ = run_member(Assignment(name, members[name]))
        yield account


def _shared_out(workers: Workers, members: Mapping[str, Values]) -> Iterator[Account]:
    sent: list[tuple[str, object]] = []
    unsent: list[Account] = []

    def assignments() -> Iterator[Assignment]:
        for name, values in members.items():
            files, error, _ = attempt(luggage.gather, values) if workers.remote else Outcome(None)
            if error:
                unsent.append(Account.failed(name, error))
                continue
            sent.append((name, luggage.state_of(values)))
            log.info("%s: starting.", name)
            yield Assignment(name, values | {"scheduler": None, "workers": 1}, files)

    # None waits in line, since Dask blames a worker's death on all the tasks that it held.
    for position, outcome in workers.outcomes(run_member, assignments(), at_once=workers.count):
        name, state = sent[position]
        try:
            with spoken_of(name):
                account, results = outcome.result()
            luggage.put_back(members[name], results, state)
        except Exception as fault:
            account = Account.failed(name, fault)
        yield account
    yield from unsent
