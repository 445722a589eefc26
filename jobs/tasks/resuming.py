"""Keep finished tasks' results on disk, so that an interrupted command need not repeat them."""

import hashlib
import os
import pickle
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from hindsight.jobs.console import as_known, log
from hindsight.jobs.places import parse_path
from hindsight.reports.slug import slug

_KEPT_SECONDS = 7 * 86_400


def fingerprint(content: object) -> str:
    """The same in any process for the same content, and for the same hindsight."""
    digest = hashlib.sha256(_code())

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> object:
            """A set's order differs between processes, and a dataclass may hold caches."""
            if isinstance(part, set | frozenset):
                return sorted(each if type(each) is str else fingerprint(each) for each in part)
            if hasattr(type(part), "__dataclass_fields__"):
                return [type(part).__name__, *(getattr(part, each.name) for each in fields(part))]
            return None

    writer = Writer(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    writer.fast = True  # Or else it would matter which equal parts are one object.
    writer.dump(content)
    return digest.hexdigest()


@cache
def _code() -> bytes:
    """The source too, since a checkout changes under one version number."""
    digest = hashlib.sha256(f"{version('kube-hindsight')} {sys.version}".encode())
    for package in ("hindsight.analysis", "hindsight.jobs.replay"):
        for path in sorted(Path(str(files(package))).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


class Finished:
    """A file for each result, named by the fingerprint of all that went into it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._used: set[str] = set()

    @classmethod
    def of(cls, db: Path) -> "Finished":
        """Beside the database, or in the user's cache if that is only a temporary copy."""
        if (original := as_known(str(db))) == str(db):
            return cls(db.with_name(f"{db.name}.resume"))
        caches = parse_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        return cls(caches / "hindsight" / f"{slug(original)}.resume")

    def found(self, keys: Iterable[str]) -> dict[str, Any]:
        """What earlier commands left. A file that cannot be read only costs its task's time."""
        results = {}
        for key in set(keys) - self._used:
            with suppress(Exception), (self._folder / key).open("rb") as file:
                # A pickle can run code, so only this user's own will do.
                if not hasattr(os, "getuid") or os.fstat(file.fileno()).st_uid == os.getuid():
                    checksum, content = file.read(32), file.read()
                    if checksum == hashlib.sha256(content).digest():
                        results[key] = pickle.loads(content)
        self._used |= results.keys()
        return results

    def keep(self, key: str, result: object) -> None:
        self._used.add(key)
        content = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            (self._folder / key).write_bytes(hashlib.sha256(content).digest() + content)
        except OSError as error:
            log.info(f"This cannot be resumed if it is interrupted: {error.strerror}.")

    def forget(self) -> None:
        """This command's results, and those that no other has come back for."""
        with suppress(OSError):
            for path in list(self._folder.iterdir()):
                if path.name in self._used or time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()
            self._folder.rmdir()
