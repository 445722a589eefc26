"""Where a database or a report is kept: on this machine, or in an S3 bucket."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

_SCHEME = "s3://"
PLACES = ("db", "out")  # The settings that may name a bucket.


@dataclass(frozen=True)
class InBucket:
    key: PurePosixPath  # Its first part is the bucket.

    def __str__(self) -> str:
        return f"{_SCHEME}{self.key}"

    def __truediv__(self, name: str) -> "InBucket":
        return InBucket(self.key / name)

    @property
    def stem(self) -> str:
        return self.key.stem

    def with_stem(self, stem: str) -> "InBucket":
        return InBucket(self.key.with_stem(stem))


Place = Path | InBucket


def parse_path(text: str) -> Path:
    """No shell has seen a path in the settings file, and an empty one is an unset variable."""
    if not text.strip():
        raise ValueError("the path is empty; give one, or leave the setting out")
    return Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib's raises for "~odd.csv".


def parse_place(text: str) -> Place:
    if not text.lower().startswith(_SCHEME):
        if "://" in text:
            raise ValueError("of all URLs, only s3://BUCKET/PATH is known")
        return parse_path(text)
    key = PurePosixPath(text[len(_SCHEME) :].strip("/"))
    if "@" in str(key).partition("/")[0]:
        raise ValueError("put the keys into AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead")
    if len(key.parts) < 2 or ".." in key.parts:
        raise ValueError(
            f"{text} needs a bucket and a path in it, as in s3://costs/hindsight.duckdb"
        )
    return InBucket(key)


@contextmanager
def on_disk(values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A command's values, with a temporary path for each place in a bucket."""
    remote = {name: values[name] for name in PLACES if isinstance(values.get(name), InBucket)}
    if not remote:
        yield dict(values)
        return
    from hindsight.jobs.buckets import stand_ins

    with stand_ins(remote.get("db"), remote.get("out")) as local:
        yield {**values, **{name: local[name] for name in remote}}
