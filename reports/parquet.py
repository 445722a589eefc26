"""One run's tables as Parquet files. A table with no rows gives a file with its columns alone."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from hindsight import queries
from hindsight.queries import identifier, literal
from hindsight.reports.results import RESULT_TABLES, Results

_WINDOWED = ("node_capacity", "coverage", "runs")


def write_parquet(connection: DuckDBPyConnection, results: Results, folder: Path) -> list[str]:
    """Returns the files' names."""
    selects = {table: queries.load(f"report/export_{table}") for table in _WINDOWED}
    for table in RESULT_TABLES:
        selects[table] = (
            f"SELECT * EXCLUDE (run_id) FROM history.{identifier(table)} WHERE run_id = $run_id"
        )
    options = "FORMAT parquet, COMPRESSION zstd"
    if results.synthetic:
        options += ", KV_METADATA {data: 'synthetic'}"
    for table, select in selects.items():
        target = literal(str(folder / f"{table}.parquet"))
        (statement,) = connection.extract_statements(
            f"COPY ({select.rstrip().removesuffix(';')}) TO {target} ({options})"
        )
        bound = {name: results.parameters[name] for name in statement.named_parameters}
        connection.execute(statement, bound)
    return sorted(f"{table}.parquet" for table in selects)
