"""Publish a fleet's report: after its run, or again from its databases."""

import io
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout

from hindsight.jobs.chosen_run import chosen_run
from hindsight.jobs.console import as_known, log
from hindsight.jobs.fleet.accounts import Account, spoken_of, together
from hindsight.jobs.fleet.members import Values, report_folder
from hindsight.jobs.places import Place, on_disk
from hindsight.jobs.report import check_out, publish
from hindsight.jobs.report_settings import ReportFormat
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse
from hindsight.reports.fleet import FleetReport, standing_of
from hindsight.reports.folder import PAGE
from hindsight.reports.results import Results


def report_fleet(members: Mapping[str, Values], out: Place | None, form: ReportFormat) -> None:
    """Of each cluster's latest `run`."""
    accounts = (_again(name, values, out and values["out"]) for name, values in members.items())
    publish_fleet(members, accounts, out, form)


def publish_fleet(
    members: Mapping[str, Values], coming: Iterable[Account], out: Place | None, form: ReportFormat
) -> None:
    """No account is awaited until `out` has proved usable. The clusters' failures come last."""
    with on_disk({"out": out}) as local:
        if folder := local["out"]:
            check_out(folder)
        accounts = {}
        for account in coming:
            accounts[name := account.standing.name] = account
            log.info(f"{name}: {account.standing.status} ({len(accounts)} of {len(members)}).")
        report = FleetReport([accounts[name].standing for name in members])
        if out:
            report.publish(_links(members, out), folder)
        if form == "markdown":
            print(report.markdown(), end="")
        else:
            print(f"{report.terminal()}\nReport: {as_known(str(folder / PAGE))}")
    if failures := {name: error for name in members if (error := accounts[name].failure)}:
        raise together(failures)


def _links(members: Mapping[str, Values], out: Place) -> dict[str, str]:
    """To the first page of each cluster whose report lies within the fleet's."""
    return {
        name: f"{report_folder(name)}/{PAGE}"
        for name, values in members.items()
        if values["out"] == out / report_folder(name)
    }


def _again(name: str, values: Values, out: Place | None) -> Account:
    try:
        with spoken_of(name), on_disk({"db": values["db"], "out": out}) as local:
            settings = DatabaseSettings(
                local["db"], values["cluster"], memory_limit=values["memory_limit"]
            )
            with open_warehouse(settings, "read") as warehouse, redirect_stdout(io.StringIO()):
                run_id = chosen_run(warehouse)
                if out:
                    publish(warehouse, run_id, local["out"])
                return Account(standing_of(name, Results(warehouse.rows, run_id)))
    except Exception as fault:
        return Account.failed(name, fault)
