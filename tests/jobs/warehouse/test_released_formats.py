"""Today's code opens a database of each released format, as support.released_formats wrote it."""

import lzma
import shutil
from pathlib import Path

import duckdb
import pytest

from hindsight.jobs.warehouse import migrations
from hindsight.queries import identifier
from support.released_formats import FOLDER, checksum, empty_tables

VERSIONS = sorted(folder.name for folder in migrations.FOLDER.iterdir())
CATALOGUE = """
    SELECT schema_name, table_name, column_index, column_name, data_type, is_nullable, comment
    FROM duckdb_columns() WHERE NOT internal
    ORDER BY ALL
"""


@pytest.fixture(scope="module", params=VERSIONS)
def released(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "old.duckdb"
    path.write_bytes(lzma.decompress((FOLDER / f"{request.param}.duckdb.xz").read_bytes()))
    return path


@pytest.fixture
def opened(released, hindsight):
    """The command line, on a copy that it has opened, and so upgraded."""
    shutil.copy(released, "hindsight.duckdb")
    hindsight("sql", "SELECT 1")
    return hindsight


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_migration_is_never_edited(version):
    stored = (FOLDER / f"{version}.sha256").read_text().strip()
    assert checksum(version) == stored, "put the change into a new migration; see CONTRIBUTING.md"


def test_it_has_the_tables_of_a_new_database(opened, empty_database):
    assert opened.query(CATALOGUE) == opened.query(CATALOGUE, empty_database)


def test_no_public_row_is_lost_or_changed(opened, released):
    assert empty_tables(released) == []
    public = "SELECT schema, name, column_names FROM (SHOW ALL TABLES) WHERE schema <> '_store'"
    with duckdb.connect(released, read_only=True) as old, duckdb.connect("hindsight.duckdb") as new:
        for each in (old, new):
            each.execute("SET threads = 1")  # So that the views add up in one order.
        for schema, table, columns in old.execute(public).fetchall():
            rows = (
                f"SELECT {', '.join(map(identifier, columns))} FROM {schema}.{table} ORDER BY ALL"
            )
            before, after = (each.sql(rows).to_arrow_table() for each in (old, new))
            assert after == before, table


def test_it_holds_the_figures_of_its_inputs(opened):
    # One sample an hour for 12 days, less the day that was pruned, and 60 that were pulled.
    web = "FROM usage WHERE workload = 'web'"
    assert opened.query(f"SELECT count(*), max(cpu_cores), min(memory_bytes) {web}") == [
        (11 * 24 + 60, 0.5, 2**30)
    ]
    first_day = "SELECT samples, peak_cpu_cores FROM usage_days WHERE day = '2026-01-01'"
    assert opened.query(first_day) == [(24, 0.5)]
    # 265 hours at 1 an hour; 9 days and 6 minutes at 1; half an hour at 2; 48.6 hours at 1.
    costs = opened.query("SELECT node, cost FROM node_prices WHERE cost > 0")
    assert dict(costs) == pytest.approx({"a": 265, "b": 216.1, "c": 1, "d": 48.6})


def test_its_run_is_reported_patched_and_checked(opened):
    opened("report", "--run", 1)
    assert "synthetic" in Path("out/index.html").read_text("utf-8").lower()
    assert opened.value("SELECT sum(cost) FROM 'out/node_prices.parquet'") == pytest.approx(530.7)
    assert "patches for" in opened("patch").stdout
    killed = opened("check", "--max-under-requested-memory", 0, code=1)
    assert "shop/api" in killed.stdout


def test_it_takes_more_history_and_is_analysed_again(opened):
    with duckdb.connect("hindsight.duckdb") as connection:
        connection.execute("DELETE FROM _store.demo")  # Which would refuse more history.
    opened.load(
        "usage",
        """timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes
        2026-01-13T01:00:00Z,shop,Deployment,web,web-1,app,0.5,1Gi""",
    )
    (cpu,) = (
        row
        for row in opened.rows("recommend")
        if (row["workload"], row["resource"]) == ("web", "cpu")
    )
    # 0.5 cores is in the bucket that ends at 511m; 15% of that is 76m. A first scrape gives no CPU.
    assert (cpu["target"], cpu["samples"]) == (587, 11 * 24 + 59 + 1)
    assert opened.query("SELECT run_id, command FROM runs") == [(1, "run"), (2, "recommend")]
