"""A file's rows as it spells them, before any value is read."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from duckdb import DuckDBPyConnection

from hindsight.jobs.sources.files.saved import SavedFile


class RawTable(ABC):
    """Once loaded, `relation` has `_row`, which rises through the file, and columns c0, c1, ..."""

    headers: Sequence[str]
    guards_formulas = False

    def __init__(self, connection: DuckDBPyConnection, file: SavedFile, relation: str) -> None:
        self.connection = connection
        self.file = file
        self.relation = relation

    @abstractmethod
    def load(self, positions: Collection[int]) -> None:
        """Make `relation`, with these columns."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a user finds a row: `line 7`."""

    def sql_type(self, position: int) -> str:
        return "VARCHAR"

    def _keep(self, cells: str, skipped: str = "false") -> None:
        """Store a query's rows, so that the file is parsed once."""
        self.connection.execute(
            f"CREATE OR REPLACE TEMP TABLE {self.relation}_cells AS {cells};"
            f"CREATE OR REPLACE TEMP VIEW {self.relation} AS "
            f"SELECT rowid AS _row, * FROM {self.relation}_cells WHERE NOT ({skipped})"
        )

    def _ordinal(self, row: int) -> int:
        """How many rows stand before one. Row ids do not start at 0 within a transaction."""
        ((before,),) = self.connection.execute(
            f"SELECT count(*) FROM {self.relation}_cells WHERE rowid < ?", [row]
        ).fetchall()
        return int(before)
