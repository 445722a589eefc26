"""The recommender's flags as text: from `--set`, and from the cluster's own recommender."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any, get_type_hints

from hindsight.analysis.replay import knobs
from hindsight.analysis.units import parse_duration
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs.console import log
from hindsight.jobs.deployed import deployed_flags, without_hidden
from hindsight.jobs.warehouse.database import Warehouse

_READERS: dict[object, Callable[[str], object]] = {
    bool: knobs.truth,
    int: knobs.whole(0),
    float: knobs.amount,
    timedelta: parse_duration,
    tuple[str, ...]: lambda text: (text,),
}
# A policy that needs the gate has a warning of its own.
_NOT_COMPARED = ("recommender-name", "feature-gates")


def overridden(flags: RecommenderFlags, texts: Mapping[str, str]) -> RecommenderFlags:
    """Raises ValueError."""
    changes: dict[str, Any] = {}
    for name, text in texts.items():
        key = name.replace("-", "_")
        try:
            changes[key] = _READERS.get(get_type_hints(RecommenderFlags)[key], str)(text)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return replace(flags, **changes)


def unlike_the_clusters(warehouse: Warehouse, flags: RecommenderFlags) -> str | None:
    """A sentence, if the stored recommender Deployment has flags that these lack."""
    program = "vpa-recommender"
    theirs = {
        n: text for n, text in deployed_flags(warehouse, program) or () if n not in _NOT_COMPARED
    }
    differing = [
        f"--{name}={text}"
        for name, text in without_hidden(theirs, program, log.warning).items()
        if not _is_in_force(flags, name, text)
    ]
    if not differing:
        return None
    return (
        f"Your VPA recommender runs with {' '.join(differing)}, and these recommendations do not. "
        "Give the same flags to get its figures."
    )


def _is_in_force(flags: RecommenderFlags, name: str, text: str) -> bool:
    try:
        return overridden(flags, {name: text}) == flags
    except ValueError:
        return False
