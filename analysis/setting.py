"""Declare a setting once, as a field of a frozen dataclass.

The command line makes each field a flag, an environment variable and a key of hindsight.toml.
A module that holds settings must import nothing heavy, because `--help` loads it.
"""

from dataclasses import field
from typing import TypeVar

T = TypeVar("T")


def setting(default: T, about: str, *, metavar: str | None = None, secret: bool = False) -> T:
    """A field with its help text. A secret's value is never recorded or shown."""
    return field(
        default=default,
        repr=not secret,
        metadata={"about": about, "metavar": metavar, "secret": secret},
    )
