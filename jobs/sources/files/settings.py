"""How to read files whose columns, units or spellings are not our own."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hindsight.analysis.setting import setting
from hindsight.jobs.errors import suggest


@dataclass(frozen=True)
class FileSettings:
    """Files"""

    map: tuple[str, ...] = setting(
        (),
        "Read a column from one with another name, and unit if one is given: "
        "memory_bytes=mem:Mi, cpu_cores=cpu:m, timestamp=time:ms.",
        metavar="COLUMN=THEIRS[:UNIT]",
    )
    set: tuple[str, ...] = setting(
        (), "Give a column, or a label of every series, one value.", metavar="COLUMN=VALUE"
    )
    ignore_unknown_columns: bool = setting(False, "Skip the columns that the table does not have.")
    decimal_mark: Literal["point", "comma"] | None = setting(
        None, "How to read 1,234 and 1.234, where the other numbers do not show it."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = setting(
        None, "How to read 01/02/2026, where the other dates do not show it."
    )
    timezone: str = setting("UTC", "The zone of times that name none.", metavar="ZONE")
    at: datetime | None = setting(
        None, "When a scrape or kubectl's output was taken, if it does not say so itself."
    )
    holds: tuple[str, ...] = setting(
        (),
        "What the nameless series of a Prometheus reply measure, such as cpu_cores: in every "
        "file, or in those whose path contains FILE.",
        metavar="COLUMN[=FILE]",
    )

    def __post_init__(self) -> None:
        for flag, pairs, example in (("map", self.map, "pod=name"), ("set", self.set, "pod=web-1")):
            for pair in pairs:
                if not all(part.strip() for part in pair.partition("=")):
                    raise ValueError(
                        f"--{flag} {pair} is no pair; write it like --{flag} {example}"
                    )
        if self.timezone != "UTC":
            from zoneinfo import available_timezones

            if self.timezone not in (zones := available_timezones()):
                raise ValueError(
                    f"there is no zone {self.timezone}.{suggest(self.timezone, zones)} "
                    "Give --timezone a name such as Europe/Berlin."
                )

    @property
    def constants(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self.set)
