"""Open the database, and run the project's queries on it."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import duckdb

from hindsight import queries
from hindsight.jobs.errors import InputError
from hindsight.jobs.memory import MemoryPlan
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse import migrations

Access = Literal["read", "update", "create"]

# Attached under a fixed name, since a file called history.duckdb would shadow that schema.
_SESSION = "USE hindsight; SET TimeZone = 'UTC'; SET enable_progress_bar = false"
# DuckDB would write its newest format, which the oldest version that we accept might not open.
_NEW = "STORAGE_VERSION 'v2.0.0'"


class Locked(InputError):
    """Another program has the file open, so that trying later may succeed."""


class Warehouse:
    """A connection to one cluster's database. Queries are named by their path in queries/."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, settings: DatabaseSettings) -> None:
        self.connection = connection
        self.settings = settings
        self._in_transaction = False

    def execute(self, query: str, /, **parameters: object) -> duckdb.DuckDBPyConnection:
        """Run each statement of a file with the `$parameters` that it names."""
        for statement in self.connection.extract_statements(queries.load(query)):
            bound = {name: parameters[name] for name in statement.named_parameters}
            self.connection.execute(statement, bound)
        return self.connection

    def relation(self, query: str, /, **parameters: object) -> duckdb.DuckDBPyRelation:
        return self.connection.sql(queries.load(query), params=parameters or None)

    def rows(self, query: str, /, **parameters: object) -> list[dict[str, Any]]:
        result = self.execute(query, **parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def row(self, query: str, /, **parameters: object) -> dict[str, Any]:
        (only,) = self.rows(query, **parameters)
        return only

    @contextmanager
    def lend(self, **tables: object) -> Iterator[None]:
        """Let queries read Arrow tables or relations under these names."""
        for name, table in tables.items():
            self.connection.register(name, table)
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # An aborted transaction refuses even this.
                for name in tables:
                    self.connection.unregister(name)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. A nested use joins the outer one."""
        if self._in_transaction:
            yield
            return
        self.connection.begin()
        self._in_transaction = True
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):
                self.connection.rollback()
            raise
        else:
            self.connection.commit()
        finally:
            self._in_transaction = False

    @property
    def chosen_cluster(self) -> str | None:
        """The name given by --cluster or adopted from a source, if there is one yet."""
        name: str | None = self.row("warehouse/cluster_name", asked=self.settings.cluster)["name"]
        return name

    @property
    def cluster(self) -> str:
        return self.chosen_cluster or "default"

    @property
    def synthetic(self) -> bool:
        """Whether `demo` made this database."""
        return bool(self.row("demo/is_synthetic")["synthetic"])

    def refuse_demo(self) -> None:
        """Call it before storing history."""
        if self.synthetic:
            raise InputError(
                f"{self.settings.db} holds the demo's synthetic cluster, and real history must "
                "not be mixed with it. Delete that file, or name another with --db."
            )

    def choose_cluster(self, found: set[str], source: str) -> str | None:
        """Which of a source's clusters to read: None if it names none. Refuses to guess."""
        chosen, names = self.chosen_cluster, ", ".join(sorted(found))
        if not found:
            return None
        if chosen is None and len(found) > 1:
            raise InputError(
                f"{source} holds several clusters: {names}. Choose one with --cluster."
            )
        if chosen is not None and chosen not in found:
            raise InputError(
                f"{source} has no cluster {chosen}; it holds {names}. A database holds one "
                "cluster: choose it with --cluster, and give each its own --db."
            )
        if chosen is None:
            (chosen,) = found
            self.execute("warehouse/name_cluster", name=chosen)
        return chosen


@contextmanager
def open_warehouse(settings: DatabaseSettings, access: Access) -> Iterator[Warehouse]:
    """Open the file in today's format. Only `create` makes a new one."""
    path = settings.db
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --db a file, such as {path}/hindsight.duckdb.")
    if not path.exists():
        if access != "create":
            raise InputError(
                f"there is no database at {path}. Fill one with `hindsight pull` or "
                "`hindsight import`, try `hindsight demo`, or name another with --db."
            )
        _create(path)
    with explained(path), _connect(path, read_only=access == "read") as connection:
        warehouse = Warehouse(connection, settings)
        keep_within(connection, settings.memory)
        _check_cluster(warehouse, may_name=access != "read")
        yield warehouse


def keep_within(connection: duckdb.DuckDBPyConnection, memory: MemoryPlan) -> None:
    if memory.duckdb_bytes:
        ((threads,),) = connection.execute("SELECT current_setting('threads')").fetchall()
        connection.execute(f"SET threads = {memory.duckdb_threads(threads)}")
        connection.execute(f"SET memory_limit = '{memory.duckdb_bytes}B'")


def _create(path: Path) -> None:
    """Build it aside, so that a kill leaves no half-made database."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, "new")
        with explained(path), _attach(draft, _NEW) as connection:
            migrations.upgrade(connection, path)
        try:
            path.hardlink_to(draft)  # Unlike a rename, it never replaces another command's file.
        except OSError:
            if not path.exists():  # Not every file system has links.
                draft.replace(path)


def _connect(path: Path, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    options = ["READ_ONLY"] * read_only
    connection = _attach(path, *options)
    try:
        version = migrations.stored_version(connection, path)
    except BaseException:
        connection.close()
        raise
    if version == migrations.latest_version():
        return connection
    connection.close()
    with _attach(path) as writable:
        migrations.upgrade(writable, path)
    return _attach(path, *options)


def _attach(path: Path, *options: str) -> duckdb.DuckDBPyConnection:
    path = path.absolute()
    connection = duckdb.connect(
        config={"temp_directory": f"{path}.tmp", "autoinstall_known_extensions": False}
    )
    how = ", ".join(["TYPE duckdb", *options])
    connection.execute(f"ATTACH {queries.literal(str(path))} AS hindsight ({how})")
    return connection.execute(_SESSION).execute(queries.load("warehouse/steady_sum"))


def _check_cluster(warehouse: Warehouse, *, may_name: bool) -> None:
    asked = warehouse.settings.cluster
    if asked is None:
        return
    if (held := warehouse.cluster) != asked:
        raise InputError(
            f"{warehouse.settings.db} holds cluster {held}, not {asked}. "
            f"Set --cluster to {held}, or give each cluster its own --db."
        )
    if may_name:
        warehouse.execute("warehouse/name_cluster", name=asked)


_LOCKED = "Could not set lock|Conflicting lock|different configuration|file handle conflict"
_FAULTS = {
    _LOCKED: (
        "{path} is locked: another program{holder} has it open. Close that one and try again. "
        "Nothing was changed."
    ),
    "No space left|File too large|quota exceeded": (
        "the disk that holds {path} is full. Free some space, or prune with `pull --keep`, and "
        "run the command again. All that was stored before is safe."
    ),
    "not a valid DuckDB database|not a DuckDB database": (
        "{path} is not a DuckDB database. Give --db another path; data files go through "
        "`hindsight import`."
    ),
    "Permission denied|Read-only file system": (
        "{path} may not be written. Change its permissions, or give --db another path."
    ),
    "Corrupt database|checksum|Could not read enough bytes": (
        "{path} is damaged ({cause}). Restore it from a backup, or pull into a new --db."
    ),
    "Out of Memory": (
        "DuckDB ran out of its share of the memory ({cause}). Give a higher --memory-limit, or "
        "choose a shorter window. Nothing was lost."
    ),
}


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Put the faults of files and disks into plain words."""
    try:
        yield
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        holder = f" (process {pid[1]})" if (pid := re.search(r"PID (\d+)", str(error))) else ""
        for pattern, message in _FAULTS.items():
            if re.search(pattern, str(error)):
                fault = Locked if pattern == _LOCKED else InputError
                raise fault(message.format(path=path, cause=cause, holder=holder)) from None
        if isinstance(error, duckdb.IOException):
            raise InputError(f"cannot use {path}: {cause}. Check --db and its disk.") from None
        raise
