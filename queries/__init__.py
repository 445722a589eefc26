"""SQL kept as files, one relation to a file, with its grain on the first line."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def load(name: str) -> str:
    """The text of a query, named by its path without the suffix: `warehouse/history_span`."""
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def identifier(name: str) -> str:
    """Quote a name, for the places where SQL takes no parameter."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quote a text, for the places where SQL takes no parameter."""
    return "'" + text.replace("'", "''") + "'"
