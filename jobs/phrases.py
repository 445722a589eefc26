"""Lists of names, as messages give them."""

from collections.abc import Collection, Iterable

from hindsight.analysis.units import plural
from hindsight.analysis.workload import Workload


def listed(names: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    names = list(names)
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def some_of(things: Iterable[object], most: int = 5) -> str:
    """The same, sorted, and with each name once."""
    return listed(sorted(set(map(str, things))), most)


def counted(workloads: Collection[Workload]) -> str:
    """`2 workloads (shop/api and shop/web)`."""
    return f"{plural(len(workloads), 'workload')} ({some_of(each.title for each in workloads)})"
