"""The database's format: numbered folders of SQL files, each applied once, in order.

In those files, the comment on the first line describes the table or view that is created, and a
comment at the end of a line describes that line's column. Both become DuckDB `COMMENT`s.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from hindsight import queries
from hindsight.jobs.errors import InputError, InternalError
from hindsight.queries import literal

FOLDER = queries.FOLDER / "migrations"

_PUBLIC = re.compile(r"^CREATE (?:OR REPLACE )?(TABLE|VIEW) main\.(\w+)", re.MULTILINE)
_COLUMN = re.compile(r"^ +(?:.* AS )?\"?(\w+)\b.*?  -- (.+)$", re.MULTILINE)
_SHARED_COMMENTS = {
    "cluster": "The cluster's name.",
    "namespace": "The Kubernetes namespace.",
    "workload_kind": "The kind of the pod's top owner, such as Deployment; Pod if it has none.",
    "workload": "The name of the pod's top owner.",
    "pod": "The pod's name.",
    "container": "The container's name.",
    "node": "The node's name.",
    "team": "The team that owns it.",
}


def latest_version() -> int:
    return max(int(folder.name) for folder in FOLDER.glob("[0-9][0-9][0-9]"))


def stored_version(connection: duckdb.DuckDBPyConnection, path: Path) -> int:
    """The file's format version: 0 if it is empty. Refuses foreign and newer files."""
    try:
        ((version,),) = connection.execute("SELECT format_version FROM _store.database").fetchall()
    except duckdb.CatalogException:
        if connection.execute("SHOW ALL TABLES").fetchall():
            raise InputError(
                f"{path} is a DuckDB database, but not one of hindsight's. Give --db another path."
            ) from None
        return 0
    if version > latest_version():
        raise InputError(
            f"{path} has format version {version}, which is newer than this hindsight reads "
            f"(up to version {latest_version()}). Upgrade hindsight. The file was not changed."
        )
    return int(version)


def upgrade(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Apply each migration that the file lacks, whole or not at all."""
    # Read under this connection's lock, since another command may just have upgraded the file.
    for version in range(stored_version(connection, path) + 1, latest_version() + 1):
        files = sorted((FOLDER / f"{version:03d}").glob("*.sql"))
        scripts = (file.read_text(encoding="utf-8") for file in files)
        steps = [step for script in scripts for step in (script, *_comments(script))]
        connection.begin()
        try:
            connection.execute("\n".join(steps))
        except (duckdb.ProgrammingError, duckdb.IntegrityError, duckdb.DataError) as error:
            raise InternalError(
                f"{path} could not be upgraded to format version {version}, and keeps all that it "
                f"held: {str(error).splitlines()[0]}. This is a fault in hindsight: please "
                "report it."
            ) from None
        connection.execute(f"UPDATE _store.database SET format_version = {version}")
        connection.commit()


def _comments(script: str) -> Iterator[str]:
    if not (created := _PUBLIC.search(script)):
        return
    kind, name = created.groups()
    about = script.splitlines()[0].removeprefix("-- ")
    body = script[created.end() :].split(";\n")[0]
    columns = {
        column: comment
        for column, comment in _SHARED_COMMENTS.items()
        if re.search(rf"^    (?:.* AS |\w+\.)?{column}\b", body, re.MULTILINE)
    } | dict(_COLUMN.findall(body))
    described = {f"main.{name}": columns}
    if f"CREATE TABLE history.{name} " in script:
        described[f"history.{name}"] = columns | {"run_id": "The row of `runs` that computed it."}
    for relation, comments in described.items():
        yield f"COMMENT ON {kind} {relation} IS {literal(about)};"
        for column, comment in comments.items():
            yield f'COMMENT ON COLUMN {relation}."{column}" IS {literal(comment)};'
