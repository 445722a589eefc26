"""How the cluster's own autoscalers run, as far as their stored Deployments show it."""

from collections.abc import Callable, Mapping

from hindsight.jobs.phrases import listed
from hindsight.jobs.sources.kubernetes.autoscaler_flags import UNKNOWN
from hindsight.jobs.warehouse.database import Warehouse

Flags = list[tuple[str, str]]  # A name may come several times.


def deployed_flags(warehouse: Warehouse, program: str) -> Flags | None:
    """With the image's `version`, if that is known. None if no Deployment runs the program."""
    found = []
    for row in warehouse.rows("replay/deployed", program=program):
        flags = [("version", row["version"])] if row["version"] else []
        flags += [flag.removeprefix("--").partition("=")[::2] for flag in row["args"]]
        # One with another name serves only the VPA objects that ask for it.
        if dict(flags).get("recommender-name", "default") == "default":
            found.append(flags)
    # An operator or a placeholder may be named after it, but has none of its flags.
    return max(found, key=len, default=None)


def without_hidden(
    flags: Mapping[str, str], program: str, warn: Callable[[str], None]
) -> dict[str, str]:
    """Leaves out, and names, those whose value the Deployment takes from elsewhere."""
    if hidden := [name for name, text in flags.items() if text == UNKNOWN]:
        warn(
            f"The Deployment of your {program} does not show the value of {listed(hidden)}, so it "
            "is taken as not set. Import a copy with the value written out."
        )
    return {name: text for name, text in flags.items() if name not in hidden}
