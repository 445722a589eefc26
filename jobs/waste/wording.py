"""Phrases that the audit's warnings and findings share."""

from collections.abc import Iterable

from hindsight.analysis.units import MIB, plural

NODE_LABELS_FLAG = "--metric-labels-allowlist=nodes=[*]"


def listed(names: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    names = list(names)
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


RESOURCE_NAMES = ("cpu", "memory", "gpu", "pods")


def amount_text(resource: int, amount: int) -> str:
    """Memory in whole MiB, since a gap of a few hundred would vanish in rounded GiB."""
    if resource < 2:
        return f"{amount // MIB}Mi of memory" if resource else f"{amount}m of CPU"
    return plural(amount // 1000, "GPU") if resource == 2 else plural(amount, "pod slot")
