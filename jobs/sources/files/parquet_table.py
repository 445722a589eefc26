"""Parquet, which is read where it lies and not copied."""

from collections.abc import Collection

import duckdb

from hindsight.jobs.sources.files.raw_table import RawTable
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.queries import literal


class ParquetTable(RawTable):
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, file: SavedFile, relation: str
    ) -> None:
        super().__init__(connection, file, relation)
        self.path = literal(str(self.file.plain_bytes()))
        rows = self.connection.sql(f"FROM read_parquet({self.path}, hive_partitioning = false)")
        self.headers = rows.columns
        self.types = [str(sql_type) for sql_type in rows.types]

    def load(self, positions: Collection[int]) -> None:
        names = ", ".join(f"c{position}" for position in range(len(self.headers)))
        self.connection.execute(
            f"""CREATE OR REPLACE TEMP VIEW {self.relation} AS
            FROM read_parquet({self.path}, hive_partitioning = false, file_row_number = true)
                AS parquet({names}, _row)"""
        )

    def sql_type(self, position: int) -> str:
        return self.types[position]

    def place(self, row: int) -> str:
        return f"row {row + 1}"
