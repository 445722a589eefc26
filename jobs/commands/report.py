"""`hindsight report`."""

import click
from click.core import ParameterSource

from hindsight.jobs import flags
from hindsight.jobs.errors import InputError
from hindsight.jobs.fleet.members import Values
from hindsight.jobs.report_settings import PREVIOUS, ReportFormat, ReportOutput, RunChoice
from hindsight.jobs.run_settings import ReportSettings
from hindsight.jobs.settings import DatabaseSettings


@flags.command("report", without=["keep_runs"])
@click.option(
    "--compare",
    is_flag=False,
    flag_value=PREVIOUS,
    envvar="HINDSIGHT_COMPARE",
    metavar="[RUN]",
    help="Set another run beside this one: a run_id, or a duration such as 7d for the latest run "
    "whose window ends that much earlier. With no value, the run before.",
)
def command(
    compare: str | None,
    choice: RunChoice,
    folder: ReportSettings,
    output: ReportOutput,
    database: DatabaseSettings,
) -> None:
    """Publish a finished run again, compare it with another, or print its summary.

    \b
        hindsight report --format markdown
    """
    from hindsight.jobs.chosen_run import chosen_run
    from hindsight.jobs.report import check_out, report
    from hindsight.jobs.warehouse.database import open_warehouse

    out = folder.out if _writes_folder(output.format) else None
    if out:
        check_out(out)
    with open_warehouse(database, "read") as warehouse:
        report(warehouse, chosen_run(warehouse, choice.run), out, output.format, compare)


@command.for_fleet
def _all_clusters(shared: Values, members: dict[str, Values]) -> None:
    from hindsight.jobs.fleet.report import report_fleet

    command.built(shared)
    if shared["run"] is not None or shared["compare"] or shared["format"] == "prometheus":
        raise InputError(
            "--run, --compare and --format prometheus are for one cluster. "
            f"Give --cluster one of: {', '.join(members)}."
        )
    out = shared["out"] if _writes_folder(shared["format"]) else None
    report_fleet(members, out, shared["format"])


def _writes_folder(form: ReportFormat) -> bool:
    source = click.get_current_context().get_parameter_source("out")
    return form == "html" or source is ParameterSource.COMMANDLINE
