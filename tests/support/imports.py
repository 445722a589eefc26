"""Small files for `import`, and what they must become."""

from datetime import UTC, datetime
from pathlib import Path

HEADER = "timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes"
USAGE = f"""{HEADER}
2026-01-01T00:00:00Z,shop,Deployment,web,web-1,app,0.25,536870912
2026-01-13T14:30:00Z,shop,Deployment,web,web-1,app,1.125,1610612736
"""
MIDNIGHT = datetime(2026, 1, 1, tzinfo=UTC)
SAMPLES = [
    (MIDNIGHT, "shop", "Deployment", "web", "web-1", "app", 0.25, 536870912),
    (
        MIDNIGHT.replace(day=13, hour=14, minute=30),
        "shop",
        "Deployment",
        "web",
        "web-1",
        "app",
        1.125,
        1610612736,
    ),
]


def saved(content, name="file"):
    """Write text or bytes into the current folder."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def samples(hindsight):
    return hindsight.query(f"SELECT {HEADER} FROM usage ORDER BY ALL")


def usage_of(column, values, separator=","):
    """CSV of a pod for each value, in order, that has the value in one column."""
    row = dict(zip(HEADER.split(","), USAGE.splitlines()[1].split(","), strict=True))
    row |= {"cpu_cores": "1", column: ""}
    rows = [row | {"pod": f"p{n:03}", column: f'"{value}"'} for n, value in enumerate(values)]
    return "".join(separator.join(cells) + "\n" for cells in [row, *map(dict.values, rows)])


def stored(hindsight, column):
    return [value for (value,) in hindsight.query(f"SELECT {column} FROM usage ORDER BY pod")]
