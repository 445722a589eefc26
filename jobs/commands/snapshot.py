"""`hindsight snapshot`."""

from hindsight.jobs import flags
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.kubernetes.settings import KubernetesSettings, PollSettings


@flags.command("snapshot", without=["keep_runs"])
def command(source: KubernetesSettings, polling: PollSettings, database: DatabaseSettings) -> None:
    """Record pods, nodes, manifests and metrics-server's usage from the API server.

    \b
        hindsight snapshot --context production --every 60s --for 24h
    """
    from hindsight.jobs.snapshot import snapshot

    snapshot(database, source, polling)
