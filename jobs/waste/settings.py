"""The settings of the capacity ledger."""

from dataclasses import dataclass

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class LedgerSettings:
    """Teams"""

    shared_namespace: tuple[str, ...] = setting(
        (),
        "A namespace whose cost all teams share, like that of DaemonSets; * matches any text.",
        metavar="PATTERN",
    )
