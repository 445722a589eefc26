"""`hindsight run`."""

from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs import flags
from hindsight.jobs.pull.dialect import LabelSettings
from hindsight.jobs.pull.settings import PullSettings
from hindsight.jobs.pull.state.metrics import StateSettings
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.replay.settings import DefaultSweepSettings
from hindsight.jobs.run_settings import ReportSettings, Stages
from hindsight.jobs.settings import DatabaseSettings, WindowSettings
from hindsight.jobs.sources.kubernetes.settings import KubernetesSettings
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.audit_settings import AuditSettings
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.settings import LedgerSettings


@flags.command("run")
def command(
    report: ReportSettings,
    window: WindowSettings,
    database: DatabaseSettings,
    prometheus: PrometheusSettings,
    labels: LabelSettings,
    state: StateSettings,
    pull: PullSettings,
    kubernetes: KubernetesSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    ledger: LedgerSettings,
    audit: AuditSettings,
    sweep: DefaultSweepSettings,
    recommend: RecommendSettings,
    recommender: RecommenderFlags,
) -> None:
    """Do the whole job: pull, analyse, and write Parquet files and an HTML report.

    \b
        hindsight run --prometheus http://localhost:9090 --since 14d --out out/
    """
    from hindsight.jobs.run import run

    stages = Stages(
        window=window,
        prometheus=prometheus,
        labels=labels,
        state=state,
        pull=pull,
        kubernetes=kubernetes,
        recommend=recommend,
        recommender=recommender,
        prices=prices,
        teams=teams,
        ledger=ledger,
        audit=audit,
        sweep=sweep,
    )
    run(database, stages, report.out)
