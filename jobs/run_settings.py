"""The settings of `run` itself, and those that it hands on to each stage."""

from dataclasses import dataclass, field
from pathlib import Path

from hindsight.analysis.setting import setting
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs.advice.settings import AdviceSettings
from hindsight.jobs.backtest.settings import BacktestSettings
from hindsight.jobs.churn.settings import ChurnSettings
from hindsight.jobs.forecast.settings import ForecastSettings
from hindsight.jobs.places import parse_path
from hindsight.jobs.pull.dialect import LabelSettings
from hindsight.jobs.pull.settings import PullSettings
from hindsight.jobs.pull.state.metrics import StateSettings
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.replay.settings import AutoscalerSettings, ChoiceSettings, DefaultSweepSettings
from hindsight.jobs.settings import WindowSettings
from hindsight.jobs.sources.kubernetes.settings import KubernetesSettings
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from hindsight.jobs.tasks.settings import WorkerSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.waste.audit_settings import AuditSettings
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.settings import LedgerSettings


@dataclass(frozen=True)
class ReportSettings:
    """Report"""

    out: Path = setting(
        Path("out"), "The folder for the report, which may be s3://BUCKET/PATH.", metavar="FOLDER"
    )


@dataclass(frozen=True)
class ImportSettings:
    """History"""

    import_: tuple[str, ...] = setting(
        (), "Import a file first, as in prices=prices.csv.", metavar="WHAT=FILE"
    )

    def __post_init__(self) -> None:
        self.files()

    def files(self) -> dict[str, list[Path]]:
        pairs = [text.partition("=") for text in self.import_]
        if not all(map(all, pairs)):
            raise ValueError("--import needs a kind and a file, as in --import prices=prices.csv")
        return {
            what: [parse_path(file) for of, _, file in pairs if of == what] for what, _, _ in pairs
        }


@dataclass(frozen=True)
class Stages:
    """What each stage of a run takes. Without a source, it analyses what is stored."""

    window: WindowSettings = field(default_factory=WindowSettings)
    prometheus: PrometheusSettings = field(default_factory=PrometheusSettings)
    labels: LabelSettings = field(default_factory=LabelSettings)
    state: StateSettings = field(default_factory=StateSettings)
    pull: PullSettings = field(default_factory=PullSettings)
    imports: ImportSettings = field(default_factory=ImportSettings)
    workers: WorkerSettings = field(default_factory=WorkerSettings)
    kubernetes: KubernetesSettings = field(default_factory=KubernetesSettings)
    recommend: RecommendSettings = field(default_factory=RecommendSettings)
    recommender: RecommenderFlags = field(default_factory=RecommenderFlags)
    prices: PriceSettings = field(default_factory=PriceSettings)
    teams: TeamSettings = field(default_factory=TeamSettings)
    ledger: LedgerSettings = field(default_factory=LedgerSettings)
    audit: AuditSettings = field(default_factory=AuditSettings)
    sweep: DefaultSweepSettings = field(default_factory=DefaultSweepSettings)
    autoscaler: AutoscalerSettings = field(default_factory=AutoscalerSettings)
    choice: ChoiceSettings = field(default_factory=ChoiceSettings)
    churn: ChurnSettings = field(default_factory=ChurnSettings)
    advice: AdviceSettings = field(default_factory=AdviceSettings)
    backtest: BacktestSettings = field(default_factory=BacktestSettings)
    forecast: ForecastSettings = field(default_factory=ForecastSettings)
