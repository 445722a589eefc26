"""How the cluster's own autoscalers run, as far as their stored Deployments show it."""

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
