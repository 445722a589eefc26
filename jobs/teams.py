"""Which team owns each workload: by a label, else by a mapping file, else its namespace."""

from pathlib import Path

from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.warehouse.database import Warehouse

_EXAMPLE = (
    "Write one 'NAMESPACE': TEAM or 'NAMESPACE/WORKLOAD': TEAM to a line; * matches any text."
)


def prepare_teams(warehouse: Warehouse, settings: TeamSettings) -> None:
    """Make the temporary table `workload_teams`, with a row for each workload that is known.

    Its columns are namespace, workload_kind, workload, team and team_source.
    """
    teams = _read_team_map(settings.team_map) if settings.team_map else {}
    warehouse.execute(
        "teams/workload_teams",
        team_label=settings.team_label,
        patterns=[pattern if "/" in pattern else f"{pattern}/*" for pattern in teams],
        teams=list(teams.values()),
    )


def warn_of_missing_teams(warehouse: Warehouse, settings: TeamSettings) -> None:
    """Say what to turn on where no workload has a team. Call it after `prepare_teams`."""
    if warehouse.row("teams/team_sources")["sources"] != ["namespace"]:
        return
    label = settings.team_label
    unmatched = f", and no pattern of {settings.team_map} matches" if settings.team_map else ""
    log.warning(
        f"No pod or namespace has the label {label}{unmatched}, so each namespace stands for a "
        f"team. Start kube-state-metrics with --metric-labels-allowlist=pods=[{label}],"
        f"namespaces=[{label}], or give --team-label or --team-map."
    )


def _read_team_map(path: Path) -> dict[str, str]:
    from hindsight.jobs.sources.files.documents import read_documents

    teams: dict[str, str] = {}
    for document in read_documents(path):
        if not isinstance(document, dict):
            raise InputError(f"{path} does not map patterns to teams. {_EXAMPLE}")
        for pattern, team in document.items():
            if type(team) not in (str, int) or not str(team).strip():
                raise InputError(f"{path}: {pattern!r} needs the name of one team. {_EXAMPLE}")
            if pattern.count("/") > 1 or "" in pattern.split("/"):
                raise InputError(f"{path}: {pattern!r} is not a pattern. {_EXAMPLE}")
            teams.setdefault(pattern, str(team).strip())
    if not teams:
        raise InputError(f"{path} holds no patterns. {_EXAMPLE}")
    return teams
