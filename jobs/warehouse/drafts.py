"""A run's results wait in temporary tables that hide the real ones, and then all land at once.

So a run that fails or is killed leaves the last results whole.
"""

from collections.abc import Collection

from hindsight.jobs.warehouse.database import Warehouse
from hindsight.queries import identifier
from hindsight.reports.results import RESULT_TABLES


class Drafts:
    def __init__(self, warehouse: Warehouse, run_id: int) -> None:
        self._warehouse, self._run_id = warehouse, run_id
        self._execute = warehouse.connection.execute
        self._tables: dict[str, None] = {}

    def forget_unfinished(self) -> None:
        """Take out of `history` what a run stored that never got its row in `runs`."""
        ((last,),) = self._execute("SELECT coalesce(max(run_id), 0) FROM runs").fetchall()
        if last + 1 < self._run_id:
            with self._warehouse.transaction():
                for name in map(identifier, RESULT_TABLES):
                    self._execute(f"DELETE FROM history.{name} WHERE run_id > ?", [last])

    def hide(self, tables: Collection[str]) -> None:
        """They are empty from now on, until something is stored in them."""
        for row in self._warehouse.rows("warehouse/draft_definitions", names=list(tables)):
            self._execute(row["definition"])
        self._tables |= dict.fromkeys(tables)

    def replace(self, table: str, rows: object) -> None:
        self.hide([table])
        name = identifier(table)
        with self._warehouse.transaction(), self._warehouse.lend(result_rows=rows):
            self._execute(f"DELETE FROM temp.main.{name}")
            self._execute(
                f"INSERT INTO temp.main.{name} BY NAME SELECT ? AS cluster, * FROM result_rows",
                [self._warehouse.cluster],
            )
            # Later stages find it there by run, as they find what an earlier command stored.
            self._execute(f"DELETE FROM history.{name} WHERE run_id = ?", [self._run_id])
            self._execute(f"INSERT INTO history.{name} SELECT ?, * FROM {name}", [self._run_id])

    def land(self) -> None:
        """Call it in the transaction that then adds the run to `runs`."""
        keep = self._warehouse.settings.keep_runs
        for name in map(identifier, self._tables):
            self._execute(f"DELETE FROM hindsight.main.{name}")
            self._execute(f"INSERT INTO hindsight.main.{name} FROM temp.main.{name}")
            self._execute(f"DROP TABLE temp.main.{name}")
            if self._run_id > keep:  # Ids count up from 1.
                self._prune(name, keep)

    def _prune(self, name: str, keep: int) -> None:
        """The latest `run` is the published result, so experiments never push it out."""
        self._execute(
            f"""DELETE FROM history.{name}
            WHERE run_id NOT IN (
                SELECT DISTINCT run_id FROM history.{name} ORDER BY run_id DESC LIMIT ?
            )
            AND run_id IS DISTINCT FROM (SELECT max(run_id) FROM runs WHERE command = 'run')""",
            [keep],
        )
