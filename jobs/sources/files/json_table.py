"""Rows as JSON Lines, a JSON array or a YAML list."""

import json
import re
from collections.abc import Collection, Iterator

import duckdb

from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.raw_table import RawTable
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.text import shown, text_chunks
from hindsight.queries import literal

_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]')


class JsonTable(RawTable):
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, file: SavedFile, relation: str
    ) -> None:
        super().__init__(connection, file, relation)
        is_yaml = self.file.content == "yaml"
        pieces = self._yaml_rows() if is_yaml else text_chunks(self.file.path, self.file.name)
        is_array = not is_yaml and self.file.head.lstrip().startswith("[")
        self.objects = (
            f"read_json_objects({literal(str(self.file.plain_text(pieces)))}, "
            f"format = '{'array' if is_array else 'unstructured'}', "
            "compression = 'uncompressed', hive_partitioning = false)"
        )
        try:
            keys = self.connection.execute(
                f"""SELECT DISTINCT unnest(
                    if(json_type(json) = 'OBJECT', json_keys(json), [NULL])
                ) FROM {self.objects} ORDER BY ALL"""
            ).fetchall()
        except duckdb.InvalidInputException as error:
            raise self._broken(error) from None
        if (None,) in keys:
            raise InputError(
                f"{self.file.name} has a row that is not an object. Write each like "
                '{"column": "value"}; from pandas, use to_json(orient="records").'
            )
        self.headers = [key for (key,) in keys]

    def load(self, positions: Collection[int]) -> None:
        pointers = [
            literal("/" + self.headers[position].replace("~", "~0").replace("/", "~1"))
            for position in positions
        ]
        columns = ", ".join(f"cells[{n}] AS c{position}" for n, position in enumerate(positions, 1))
        self._keep(
            f"""SELECT {columns or "true"} FROM (
                SELECT json_extract_string(json, [{", ".join(pointers) or "'/'"}]) AS cells
                FROM {self.objects}
            )"""
        )

    def place(self, row: int) -> str:
        before = self._ordinal(row)
        if self.file.content == "yaml":
            return f"row {before + 1}"
        depth = seen = 0
        with self.file.scratch.open(encoding="utf-8") as file:
            for number, line in enumerate(file, 1):
                first = seen
                for token in _STRING_OR_BRACE.finditer(line):
                    seen += token[0] == "{" and depth == 0
                    depth += (token[0] == "{") - (token[0] == "}")
                    if seen > before:
                        return f"line {number}" + (f", row {seen}" if seen > first + 1 else "")
        return f"row {before + 1}"

    def _yaml_rows(self) -> Iterator[str]:
        from hindsight.jobs.sources.files.documents import read_documents

        for document in read_documents(self.file.path, self.file.name):
            if isinstance(document, dict) and len(document) == 1:  # node_groups: [...]
                (document,) = document.values()
            for row in document if isinstance(document, list) else [document]:
                yield json.dumps(row) + "\n"

    def _broken(self, error: duckdb.Error) -> InputError:
        from hindsight.jobs.sources.files.documents import read_documents

        if "maximum_object_size" in str(error):
            return InputError(f"{self.file.name} has a row of over 16Mi, which is the limit.")
        read_documents(self.file.path, self.file.name)  # It raises, with the line, if it can.
        cause = str(error).partition("\n")[0].rpartition('", ')[2]
        return InputError(
            f"{self.file.name} cannot be read: {shown(cause)}. Give one array of objects, or one "
            "object on each line."
        )
