"""`hindsight check`."""

from hindsight.jobs import flags
from hindsight.jobs.check.settings import CheckSettings
from hindsight.jobs.fleet.members import Values
from hindsight.jobs.report_settings import RunChoice
from hindsight.jobs.settings import DatabaseSettings, OutputSettings


@flags.command("check", without=["keep_runs"])
def command(
    settings: CheckSettings, choice: RunChoice, database: DatabaseSettings, output: OutputSettings
) -> None:
    """Fail the build where the latest run breaks a limit, or lacks the data to tell.

    \b
        hindsight check --max-idle-share 0.6 --max-idle-share 'shop=0.7' --max-age 36h
    """
    from hindsight.jobs.check.check import check
    from hindsight.jobs.check.output import conclude

    conclude(check(database, choice.run, settings), settings.junit, output.format)


@command.for_fleet
def _all_clusters(shared: Values, members: dict[str, Values]) -> None:
    from hindsight.jobs.check.check import Verdict, check
    from hindsight.jobs.check.output import conclude
    from hindsight.jobs.errors import HindsightError

    for values in members.values():
        command.built(values)  # A bad limit is bad usage, and no breach.
    verdicts = []
    for name, values in members.items():
        try:
            with command.arguments(values) as given:
                own = check(given["database"], given["choice"].run, given["settings"])
            verdicts += [verdict._replace(cluster=name) for verdict in own]
        except HindsightError as error:
            verdicts.append(Verdict("run", None, "all", "unknown", detail=str(error), cluster=name))
    conclude(verdicts, shared["junit"], shared["format"])
