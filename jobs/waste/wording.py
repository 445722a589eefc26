"""Phrases that the audit's warnings and findings share."""

from hindsight.analysis.units import MIB, plural

NODE_LABELS_FLAG = "--metric-labels-allowlist=nodes=[*]"
RESOURCE_NAMES = ("cpu", "memory", "gpu", "pods")


def amount_text(resource: int, amount: int) -> str:
    """Memory in whole MiB, since a gap of a few hundred would vanish in rounded GiB."""
    if resource < 2:
        return f"{amount // MIB}Mi of memory" if resource else f"{amount}m of CPU"
    return plural(amount // 1000, "GPU") if resource == 2 else plural(amount, "pod slot")
