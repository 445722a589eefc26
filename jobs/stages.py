"""The analyses of `run`, in order. One that fails or lacks data does not stop the others."""

from collections.abc import Callable, Iterator

from hindsight.jobs.advice.advice import advise
from hindsight.jobs.backtest.backtest import backtest
from hindsight.jobs.churn.churn import churn
from hindsight.jobs.console import log
from hindsight.jobs.errors import HindsightError, NotEnoughData, as_failure
from hindsight.jobs.forecast.forecast import forecast
from hindsight.jobs.recommend.explain import explain_workloads
from hindsight.jobs.recommend.recommend import recommend
from hindsight.jobs.replay.headline import headline
from hindsight.jobs.run_settings import Stages
from hindsight.jobs.warehouse.database import explained
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.waste import waste
from hindsight.reports.results import RESULT_TABLES
from hindsight.reports.stages import FAILED, Stage

# What a stage cannot do without.
_NEEDS = {Stage.EXPLAIN: Stage.RECOMMEND, Stage.FORECAST: Stage.WASTE}


def analyse(run: Run, stages: Stages) -> list[HindsightError]:
    """Returns the failures."""
    # No stage may take an earlier run's results for this one's. Those stay in `history`.
    run.drafts.hide(RESULT_TABLES)
    done: set[Stage] = set()
    failures: list[HindsightError] = []
    for stage, work in _work(run, stages):
        log.info("Running the %s.", stage)
        try:
            if stage in _NEEDS and _NEEDS[stage] not in done:
                raise NotEnoughData(f"it rests on the {_NEEDS[stage]}, which gave no result.")
            with explained(run.warehouse.settings.db):
                work()
        except NotEnoughData as reason:
            log.warning(stage.skipped(reason))
        except Exception as fault:
            error = as_failure(fault)
            log.warning(stage.failed(error))
            failures.append(type(error)(stage.failed(error).removeprefix(FAILED)))
        else:
            done.add(stage)
    return failures


def _work(run: Run, s: Stages) -> Iterator[tuple[Stage, Callable[[], object]]]:
    taints = s.audit.startup_taint
    yield Stage.RECOMMEND, lambda: recommend(run, s.recommender, s.recommend, s.teams)
    yield Stage.EXPLAIN, lambda: explain_workloads(run, s.recommender, s.recommend)
    yield Stage.WASTE, lambda: waste(run, s.prices, s.teams, s.ledger, s.audit)
    yield Stage.CHURN, lambda: churn(run, s.prices, s.teams, s.churn, taints)
    yield Stage.BACKTEST, lambda: backtest(run, s.backtest, s.recommender, s.recommend, s.teams)
    yield Stage.ADVICE, lambda: advise(run, s.advice, s.teams, s.prices)
    if s.sweep.sweep is not False:
        yield Stage.SWEEP, lambda: headline(run, s)
    yield Stage.FORECAST, lambda: forecast(run, s.forecast)
