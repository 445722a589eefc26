"""`hindsight import`."""

from pathlib import Path

import click

from hindsight.jobs import flags
from hindsight.jobs.pull.dialect import LabelSettings
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.files.settings import FileSettings


@flags.command("import", without=["keep_runs"])
@click.argument("what")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
def command(
    what: str,
    files: tuple[Path, ...],
    settings: FileSettings,
    labels: LabelSettings,
    database: DatabaseSettings,
) -> None:
    """Read history, prices or manifests from files.

    \b
        hindsight import usage usage.parquet
        kubectl get nodes,pods -A -o json | hindsight import manifests -

    \b
    WHAT is a table, for its rows as CSV, JSON or Parquet:
        usage, containers, pods, nodes, ooms, prices, node-groups
    or another kind of file:
        manifests    Kubernetes YAML or JSON, as written or from kubectl get
        prometheus   saved replies to queries, and VictoriaMetrics exports
        scrape       /metrics of cAdvisor and kube-state-metrics
        top          the output of kubectl top
    """
    from hindsight.jobs.importing.files import import_files

    import_files(database, {what: files}, settings, labels)
