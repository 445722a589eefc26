"""Work on a copy of what lies in an S3 bucket, and store it again if it changed."""

import mimetypes
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pyarrow import fs

from hindsight.jobs.console import known_as, log
from hindsight.jobs.errors import HindsightError, SourceError
from hindsight.jobs.places import InBucket
from hindsight.reports.folder import PAGE, SAFE_NAME

_LISTINGS = "hindsight-*.txt"
_UPLOADS_AT_ONCE = 16
_SILENT_SECONDS = 60  # Its own 3 are too few for a busy server to join a large object.
_CHUNK_BYTES = 8 << 20
_UNSENT_BYTES = 40 << 20  # Arrow would otherwise queue a whole database in memory.


@contextmanager
def stand_ins(db: InBucket | None, out: InBucket | None) -> Iterator[dict[str, Path]]:
    """The database is stored first, so that no report is of a run that it lacks."""
    store = _connect()
    with tempfile.TemporaryDirectory(prefix="hindsight-") as folder, ExitStack() as stack:
        local = {"db": Path(folder, "db", db.key.name if db else ""), "out": Path(folder, "out")}
        for name, place in (("db", db), ("out", out)):
            if place:
                _check_bucket(store, place)
                stack.enter_context(known_as(local[name], place))
        fetched = _fetch(store, db, local["db"]) if db else None
        failure = None
        try:
            yield local
        except HindsightError as error:  # A pull that fell short has stored something all the same.
            failure = error
        if db and fetched and _local_state(local["db"]) != fetched[1]:
            _store_database(store, local["db"], db, fetched[0])
        if out and local["out"].exists():
            _store_folder(store, local["out"], out)
        if failure:
            raise failure


def _connect() -> fs.FileSystem:
    """AWS's own library finds the keys and the region."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return fs.S3FileSystem(endpoint_override=endpoint or None, request_timeout=_SILENT_SECONDS)


@contextmanager
def _explained(action: str, place: InBucket) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = re.sub(r".*AWS Error ", "", str(error)).rstrip(".")
        raise SourceError(
            f"cannot {action} {place}: {cause}. Check the bucket, the keys (AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY), AWS_REGION and, outside AWS, AWS_ENDPOINT_URL."
        ) from None


def _check_bucket(store: fs.FileSystem, place: InBucket) -> None:
    """A mistyped bucket must not pass for a database that is yet to be made."""
    with _explained("reach", place):
        if store.get_file_info(place.key.parts[0]).type == fs.FileType.NotFound:
            raise OSError("there is no such bucket")


def _remote_state(store: fs.FileSystem, place: InBucket) -> object:
    info = store.get_file_info(str(place.key))
    return (info.size, info.mtime_ns) if info.is_file else None


def _local_state(path: Path) -> object:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _fetch(store: fs.FileSystem, place: InBucket, path: Path) -> tuple[object, object]:
    """Returns the states of the original and of the copy."""
    path.parent.mkdir()
    with _explained("read", place):
        if state := _remote_state(store, place):
            with store.open_input_stream(str(place.key), None) as source, path.open("wb") as file:
                shutil.copyfileobj(source, file, _CHUNK_BYTES)
    return state, _local_state(path)


def _upload(store: fs.FileSystem, path: Path, place: InBucket) -> None:
    """An object appears whole or not at all. Its type lets a browser show a page.

    Call it in a thread, which Ctrl-C does not reach: Arrow takes a stream that is dropped for
    complete, and would put the part in the place of the whole.
    """
    kind = {"Content-Type": mimetypes.guess_type(path)[0] or "application/octet-stream"}
    with path.open("rb") as file:
        target = store.open_output_stream(str(place.key), None, metadata=kind)
        while chunk := file.read(_UNSENT_BYTES):
            target.write(chunk)
            target.flush()
        target.close()


def _store_database(
    store: fs.FileSystem, path: Path, place: InBucket, fetched_state: object
) -> None:
    with _explained("write", place), ThreadPoolExecutor(1) as thread:
        if _remote_state(store, place) != fetched_state:
            raise SourceError(
                f"another command changed {place} meanwhile, so this one's work was not stored. "
                "Run it again."
            )
        log.info("Storing %s.", place)
        thread.submit(_upload, store, path, place).result()


def _store_folder(store: fs.FileSystem, folder: Path, place: InBucket) -> None:
    """The first page goes last, and then what only the earlier set had is removed."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    listings = {path.name for path in folder.glob(_LISTINGS)}
    with _explained("write", place), ThreadPoolExecutor(_UPLOADS_AT_ONCE) as threads:
        stale = {name for listing in listings for name in _listed(store, place / listing)} - names

        def upload(names: set[str]) -> None:
            list(threads.map(lambda name: _upload(store, folder / name, place / name), names))

        upload(names - listings - {PAGE})
        upload(names & {PAGE})
        for name in stale:
            if _remote_state(store, place / name):
                store.delete_file(str((place / name).key))
        upload(listings)


def _listed(store: fs.FileSystem, listing: InBucket) -> set[str]:
    if not _remote_state(store, listing):
        return set()
    with store.open_input_stream(str(listing.key), None) as file:
        return set(filter(SAFE_NAME.fullmatch, file.read().decode(errors="replace").splitlines()))
