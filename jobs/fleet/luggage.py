"""Carry a cluster's files to a worker that shares no disk with us, and its results back."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hindsight.jobs.console import known_as
from hindsight.jobs.errors import InputError
from hindsight.jobs.fleet.members import Values
from hindsight.jobs.places import parse_path
from hindsight.jobs.report import check_out
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse
from hindsight.reports import folder


@dataclass(frozen=True)
class Results:
    database: bytes | None = field(default=None, repr=False)
    report: Mapping[str, bytes] = field(default_factory=dict, repr=False)


def gather(values: Values) -> dict[Path, bytes | None]:
    """The content of each local file that the settings name; None for what is yet to be made."""
    files: dict[Path, bytes | None] = {}
    if isinstance(db := values["db"], Path):
        if db.exists():
            with open_warehouse(DatabaseSettings(db), "update"):
                pass  # Refuses a locked file, and takes in what a killed job left in its log.
        files[db] = db.read_bytes() if db.exists() else None
    if isinstance(out := values["out"], Path):
        check_out(out)
        files[out] = None
    named = [value for value in values.values() if isinstance(value, Path)]
    named += [parse_path(text.partition("=")[2]) for text in values["import_"]]
    return files | {path: path.read_bytes() for path in named if path not in files}


@contextmanager
def unpacked(values: Values, files: Mapping[Path, bytes | None]) -> Iterator[Values]:
    """The same values, with the paths of temporary copies."""
    with tempfile.TemporaryDirectory(prefix="hindsight-") as top, ExitStack() as names:
        copies = {path: Path(top, str(n), path.name) for n, path in enumerate(files)}
        for path, copy in copies.items():
            copy.parent.mkdir()
            names.enter_context(known_as(copy, path))
            if (content := files[path]) is not None:
                copy.write_bytes(content)
        moved = {k: copies.get(v, v) for k, v in values.items() if isinstance(v, Path)}
        imports = (text.partition("=") for text in values["import_"])
        moved_imports = [f"{what}={copies[parse_path(path)]}" for what, _, path in imports]
        yield values | moved | {"import_": tuple(moved_imports)}


def collect(values: Values) -> Results:
    db, out = values["db"], values["out"]
    pages = out.rglob("*") if isinstance(out, Path) else ()
    return Results(
        db.read_bytes() if isinstance(db, Path) and db.exists() else None,
        {p.relative_to(out).as_posix(): p.read_bytes() for p in pages if p.is_file()},
    )


def state_of(values: Values) -> object:
    db = values["db"]
    return db.stat().st_mtime_ns if isinstance(db, Path) and db.exists() else None


def put_back(values: Values, results: Results, state_when_sent: object) -> None:
    if results.database is not None:
        db: Path = values["db"]
        if state_of(values) != state_when_sent:
            raise InputError(
                f"another command changed {db} meanwhile, so this run was not stored. Run it again."
            )
        _replace(db.resolve(), results.database)
    if results.report:
        with folder.publishing(values["out"]) as draft:
            for name in results.report.keys() - {folder.LISTING}:
                draft.path(name).write_bytes(results.report[name])


def _replace(path: Path, content: bytes) -> None:
    """Whole or not at all, even if the machine stops."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as aside:
        with (new := Path(aside, "new")).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, new)
        new.replace(path)
