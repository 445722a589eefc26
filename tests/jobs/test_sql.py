import io

import polars
import pytest


@pytest.fixture(autouse=True)
def database(hindsight):
    hindsight.load(
        "usage",
        """
        timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes
        2026-01-01T01:00:00.25+01:00,shop,Deployment,web,web-a-1,app,0.5,1363148801
        """,
    )


STATEMENT = "SELECT timestamp, pod, cpu_cores, memory_bytes, cpu_request_cores FROM usage"


def test_csv_has_utc_times_and_empty_unknowns(hindsight):
    assert hindsight("sql", STATEMENT, "--format", "csv").stdout.splitlines() == [
        "timestamp,pod,cpu_cores,memory_bytes,cpu_request_cores",
        "2026-01-01T00:00:00.25Z,web-a-1,0.5,1363148801,",
    ]


def test_json_is_valid_even_with_no_rows_or_no_number(hindsight):
    assert hindsight.rows("sql", "SELECT 'nan'::DOUBLE AS x, 2 AS y") == [{"x": None, "y": 2}]
    assert hindsight.rows("sql", f"{STATEMENT} WHERE false") == []


def test_parquet_keeps_types(hindsight):
    written = hindsight("sql", STATEMENT, "--format", "parquet").stdout_bytes
    frame = polars.read_parquet(io.BytesIO(written))
    assert frame.schema["timestamp"] == polars.Datetime("us", "UTC")
    assert frame["memory_bytes"].to_list() == [1363148801]


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(hindsight):
    statement = "SELECT '=1+1' AS a, '-5' AS b, -5 AS c, chr(27) || '[2J' AS d"
    assert hindsight("sql", statement, "--format", "csv").stdout.split()[1][:12] == "'=1+1,-5,-5,"
    assert hindsight("sql", statement).stdout.split()[-1] == r"\x1b[2J"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("SELECT cpu_core FROM usage", "cpu_cores"),
        ("SELECT * FROM usag", "usage"),
        ("SELEC 1", "syntax error"),
        ("DELETE FROM pods", "read-only"),
        (" ", "empty"),
    ],
)
def test_a_bad_statement_is_explained(hindsight, statement, expected):
    assert expected in hindsight.error("sql", statement)
