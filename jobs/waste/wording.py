"""Phrases that the audit's warnings and findings share."""

from collections.abc import Iterable

NODE_LABELS_FLAG = "--metric-labels-allowlist=nodes=[*]"


def listed(names: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    names = list(names)
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
