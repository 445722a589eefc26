"""The stages of `run`, and how `runs.warnings` tells that one gave no result."""

from enum import StrEnum

# What marks the warnings of a source or stage that failed, and of one that had too little data.
FAILED = "Failed: "
SKIPPED = " was skipped: "
# How two warnings open, of facts that no table shows.
NO_SPOT_PRICE = "No spot price is known"
NO_REQUEST = "A CPU or memory request is unknown"


class Stage(StrEnum):
    """Each value reads well after "The"."""

    RECOMMEND = "recommender"
    EXPLAIN = "explainer"
    WASTE = "capacity ledger"
    CHURN = "churn analysis"
    BACKTEST = "back-test"
    ADVICE = "advice"
    SWEEP = "sweep"
    FORECAST = "forecast"

    def skipped(self, reason: object) -> str:
        return f"The {self}{SKIPPED}{reason}"

    def failed(self, reason: object) -> str:
        return f"{FAILED}The {self} failed: {reason}"
