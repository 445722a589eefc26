"""The file: its format, its dictionary, and what can go wrong with it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from hindsight.jobs.importing.tables import import_table
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.files.saved import saved_files
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.warehouse import migrations
from hindsight.jobs.warehouse.database import open_warehouse
from support.outside import ROOT

USAGE = """
    timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes
    2026-01-01T00:00:00Z,shop,Deployment,web,web-a-1,app,0.5,1000000
"""


def change(statement, db="hindsight.duckdb"):
    with duckdb.connect(db) as connection:
        connection.execute(statement)


def test_every_public_table_and_column_has_a_comment_and_a_cluster(hindsight):
    hindsight.load("usage", USAGE)
    public = "schema_name IN ('main', 'history') AND NOT internal"
    uncommented = hindsight.query(
        f"""SELECT table_name, NULL FROM duckdb_tables() WHERE {public} AND comment IS NULL
        UNION SELECT view_name, NULL FROM duckdb_views() WHERE {public} AND comment IS NULL
        UNION SELECT table_name, column_name FROM duckdb_columns()
        WHERE {public} AND comment IS NULL"""
    )
    assert uncommented == []
    tables = hindsight.query(
        f"SELECT table_name, list(column_name) FROM duckdb_columns() WHERE {public} GROUP BY ALL"
    )
    assert {"usage", "pods", "nodes", "runs"} <= {name for name, _ in tables}
    assert [name for name, columns in tables if "cluster" not in columns] == []


def test_the_oldest_duckdb_that_we_accept_can_open_a_new_file(hindsight):
    hindsight.load("usage", USAGE)
    (oldest,) = re.findall(r'"duckdb>=(\d+)', (ROOT / "pyproject.toml").read_text())
    stored = "SELECT max(tags['storage_version']) FROM duckdb_databases()"
    assert hindsight.value(stored) == f"v{oldest}.0.0+"


def test_a_newer_format_is_refused_by_name_and_left_alone(hindsight):
    hindsight.load("usage", USAGE)
    change("UPDATE _store.database SET format_version = 99")
    before = Path("hindsight.duckdb").read_bytes()
    assert "format version 99" in hindsight.error("recommend")
    assert Path("hindsight.duckdb").read_bytes() == before


@pytest.fixture
def next_migration(hindsight, monkeypatch, tmp_path):
    """A database in today's format, and the folder of a later release's migration."""
    hindsight.load("usage", USAGE)
    folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
    later = folder / f"{migrations.latest_version() + 1:03d}"
    later.mkdir()
    monkeypatch.setattr(migrations, "FOLDER", folder)
    return later


def test_an_older_format_is_upgraded_once_even_by_a_reader(hindsight, next_migration):
    (next_migration / "later.sql").write_text("CREATE TABLE later AS SELECT pod FROM usage;")
    for _ in range(2):
        assert hindsight.rows("sql", "FROM later") == [{"pod": "web-a-1"}]


def test_a_migration_that_fails_changes_nothing(hindsight, next_migration):
    (next_migration / "later.sql").write_text("DELETE FROM _store.samples; SELECT error('no');")
    assert "keeps all that it held" in hindsight.error("sql", "SELECT 1", code=4)
    assert hindsight.value("SELECT count(*) FROM usage") == 1
    (next_migration / "later.sql").write_text("CREATE TABLE later AS SELECT pod FROM usage;")
    assert hindsight.rows("sql", "FROM later") == [{"pod": "web-a-1"}]


def test_a_migration_that_another_command_applied_meanwhile_is_not_repeated(
    hindsight, next_migration, monkeypatch
):
    (next_migration / "later.sql").write_text("CREATE TABLE later AS SELECT 1 AS once;")
    upgrade = migrations.upgrade

    def upgrade_after_the_other(connection, path):
        upgrade(connection, path)
        upgrade(connection, path)

    monkeypatch.setattr(migrations, "upgrade", upgrade_after_the_other)
    assert hindsight.rows("sql", "FROM later") == [{"once": 1}]


def test_importing_usage_leaves_the_memory_limit_in_force(hindsight):
    limit = "SELECT parse_formatted_bytes(current_setting('memory_limit')) // 2 ** 20"
    Path("usage.csv").write_text(USAGE.replace(" ", "").strip())
    with (
        open_warehouse(DatabaseSettings(memory_limit="1300Mi"), "create") as warehouse,
        saved_files([Path("usage.csv")]) as files,
    ):
        import_table(warehouse, "usage", files, FileSettings())
        assert warehouse.connection.sql(limit).fetchall() == [(400,)]  # 2/5 of 1300 less 300.


def test_files_that_are_not_ours_are_left_alone(hindsight):
    change("CREATE TABLE mine (x INTEGER)", "other.duckdb")
    Path("notes.csv").write_text("a,b\n1,2\n" * 4000)
    assert "not one of hindsight's" in hindsight.error("recommend", "--db", "other.duckdb")
    assert "not a DuckDB database" in hindsight.error("recommend", "--db", "notes.csv")
    assert "is a folder" in hindsight.error("recommend", "--db", ".")
    assert hindsight.query("SHOW TABLES", "other.duckdb") == [("mine",)]


def test_a_missing_database_is_not_made_by_an_analysis(hindsight):
    assert "there is no database" in hindsight.error("recommend")
    assert list(Path().iterdir()) == []


def test_a_database_that_is_open_elsewhere_names_who_has_it(hindsight):
    hindsight.load("usage", USAGE)
    program = "import duckdb; held = duckdb.connect('hindsight.duckdb'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as holder:
        holder.stdout.readline()
        message = hindsight.error("recommend")
        holder.communicate(b"\n")
    assert f"is locked: another program (process {holder.pid})" in message
    hindsight("recommend")


@pytest.mark.parametrize("name", ["history.duckdb", "it's here/main.db"])
def test_any_file_name_will_do(hindsight, name):
    hindsight.load("usage", USAGE, "--db", name)
    hindsight("recommend", "--db", name)
    found = hindsight.rows("sql", "SELECT count(*) AS n FROM history.recommendations", "--db", name)
    assert found == [{"n": 2}]


def test_history_keeps_the_last_runs_and_the_published_one(hindsight):
    hindsight.load("usage", USAGE)
    hindsight("run", "--out", "out")
    for margin in (0.1, 0.2, 0.3):
        hindsight("recommend", "--keep-runs", 2, "--recommendation-margin-fraction", margin)
    kept = hindsight.query(
        """SELECT DISTINCT run_id, command, settings->>'recommendation-margin-fraction'
        FROM history.recommendations JOIN runs USING (run_id) ORDER BY run_id"""
    )
    assert [row[1:] for row in kept] == [
        ("run", "0.15"),
        ("recommend", "0.2"),
        ("recommend", "0.3"),
    ]
    # 0.5 cores is in the bucket that ends at 511m; 30% of that is 153m.
    assert hindsight.value("SELECT target FROM recommendations WHERE resource = 'cpu'") == 664


def test_a_database_that_another_command_made_meanwhile_is_not_replaced(hindsight, monkeypatch):
    hindsight.load("usage", USAGE, "--db", "other.duckdb")
    upgrade = migrations.upgrade

    def upgrade_while_the_other_finishes(connection, path):
        upgrade(connection, path)
        Path("other.duckdb").rename("hindsight.duckdb")

    monkeypatch.setattr(migrations, "upgrade", upgrade_while_the_other_finishes)
    hindsight.load("usage", USAGE.replace("web-a-1", "web-a-2"))
    assert hindsight.query("SELECT pod FROM usage ORDER BY pod") == [("web-a-1",), ("web-a-2",)]
    assert sorted(path.name for path in Path().iterdir()) == ["hindsight.duckdb", "usage.csv"]
