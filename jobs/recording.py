"""Settings as the table `runs` keeps them."""

from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from hindsight.jobs.console import as_known


def as_recorded(*groups: Any) -> Mapping[str, object]:
    """By flag name, and without secrets."""
    return {
        field.name.rstrip("_").replace("_", "-"): _plain(getattr(group, field.name))
        for group in groups
        for field in fields(group)
        if not field.metadata["secret"]
    }


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.10g}s"
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    return as_known(str(value)) if isinstance(value, Path | str) else value
