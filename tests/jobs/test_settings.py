"""Flags beat the environment, which beats hindsight.toml."""

import subprocess
import sys
from pathlib import Path

import pytest

from hindsight.jobs.cli import main

USAGE = """
    timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes
    2026-01-01T00:00:00Z,shop,Deployment,web,web-a-1,app,0.5,1000000
    2026-01-03T00:00:00Z,shop,Deployment,web,web-a-1,app,0.5,1000000
"""
COMMANDS = main.list_commands(None)


def settings_file(text, encoding="utf-8"):
    Path("hindsight.toml").write_text(text, encoding)


def test_flags_beat_the_environment_which_beats_the_file(hindsight):
    hindsight.load("usage", USAGE)
    settings_file('format = "csv"')
    ask = ("sql", "SELECT 1 AS one")
    assert hindsight(*ask).stdout == "one\n1\n"
    assert '{"one":1}' in hindsight(*ask, env={"HINDSIGHT_FORMAT": "json"}).stdout
    assert "---" in hindsight(*ask, "--format", "table", env={"HINDSIGHT_FORMAT": "json"}).stdout


def test_a_commands_own_section_beats_the_top(hindsight):
    hindsight.load("usage", USAGE)
    settings_file('format = "json"\n[sql]\nformat = "csv"')
    assert hindsight("sql", "SELECT 1 AS one").stdout == "one\n1\n"


def test_what_the_top_says_for_analyses_does_not_change_imported_files(hindsight):
    settings_file('at = "2026-01-02"\nset = ["consolidateAfter=5m"]')
    Path("scrape.prom").write_text(
        'container_memory_working_set_bytes{namespace="a",pod="b",container="c"} 1 1767225600000\n'
    )
    hindsight("import", "scrape", "scrape.prom")
    hindsight.load("usage", USAGE)
    assert hindsight.query("SELECT day(timestamp) FROM usage ORDER BY ALL") == [(1,), (1,), (3,)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_like_any_other(hindsight, encoding):
    settings_file('db = "größe.duckdb"\r\nkeep_runs = 5\r\n', encoding)
    hindsight.load("usage", USAGE)
    assert Path("größe.duckdb").exists()


def test_start_as_a_flag_sets_aside_since_in_the_file(hindsight):
    hindsight.load("usage", USAGE)
    settings_file('since = "1h"')
    hindsight("recommend", "--start", "2026-01-02")
    assert hindsight.value("SELECT window_start::VARCHAR FROM runs") == "2026-01-02 00:00:00+00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('promethus = "http://localhost"', "Did you mean prometheus?"),
        ("[recomend]", "Did you mean recommend?"),
        ('[sql]\nfromat = "csv"', "Did you mean format?"),
        ("since = 14d", "not valid TOML"),
        ('db = ["a", "b"]', "takes one value"),
        ('format = "xml"', "for format in the settings file"),
        ('[replay.set]\nconsolidateAfter = "5m"', 'set takes a list like ["NAME=VALUE"]'),
        ("[clusters.prod.k8s.local]", "A name with dots needs quotes"),
    ],
)
def test_a_bad_file_is_explained(hindsight, text, expected):
    settings_file(text)
    assert expected in hindsight.error("sql", "SELECT 1")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["recomend"], "Did you mean recommend?"),
        (["recommend", "--target-cpu-percentil=0.9"], "--target-cpu-percentile"),
        (["recommend", "--since", "two weeks"], "write it like 90s"),
        (["recommend", "--start", "01/02/2026"], "write it like 2026-01-09"),
        (["recommend", "--start", "2026-01-02", "--end", "2026-01-01"], "earlier than --end"),
        (["recommend", "--start", "2026-01-02", "--since", "1d"], "not both"),
        (["--config", "absent.toml", "sql", "SELECT 1"], "cannot read absent.toml"),
        (["sql", "--config", "absent.toml", "SELECT 1"], "cannot read absent.toml"),
        (["sql", "SELECT 1", "--config=absent.toml"], "cannot read absent.toml"),
        (["--db", "prod.duckdb", "sql", "SELECT 1"], "flags go after its name"),
        (["report", "--out", ""], "the path is empty"),
        (["recommend", "--at", "9999-12-31T23:59:59.999999"], "not between 1970 and 2200"),
        (["sql", "SELECT 'caf\udce9'"], "not text in this locale"),
        (["replay", "--at", "2026-01-02"], "No such option"),
    ],
)
def test_bad_usage_is_explained(hindsight, arguments, expected):
    assert expected in hindsight.error(*arguments)


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        ("HINDSIGHT_DISCONT", "Did you mean HINDSIGHT_DISCOUNT?"),
        ("HINDSIGHT_db", "Did you mean HINDSIGHT_DB?"),
        ("HINDSIGHT_FORMAT", "Invalid value for HINDSIGHT_FORMAT"),
    ],
)
def test_a_bad_variable_is_named(hindsight, variable, expected):
    assert expected in hindsight("sql", "--list", env={variable: "0.2"}, code=2).stderr


def test_variables_of_ci_and_of_a_service_are_left_alone(hindsight):
    others = dict.fromkeys(["HINDSIGHT_SOURCE", "HINDSIGHT_PORT", "HINDSIGHT_SERVICE_HOST"], "x")
    assert "advice" in hindsight("sql", "--list", env=others).stdout


def test_a_path_in_the_file_may_start_at_home(hindsight, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    settings_file('db = "~/prod.duckdb"')
    hindsight.load("usage", USAGE)
    assert Path("home/prod.duckdb").exists()


def test_the_list_of_commands_is_not_cut_short(hindsight):
    assert "and when a limit is reached." in " ".join(hindsight("--help").stdout.split())


def test_help_imports_no_heavy_library():
    program = (
        "import sys\n"
        "from hindsight.jobs.cli import main\n"
        f"for command in [[], *([name] for name in {COMMANDS})]:\n"
        "    main([*command, '--help'], standalone_mode=False)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    heavy = {"altair", "duckdb", "kubernetes", "numba", "numpy", "pyarrow", "requests", "yaml"}
    assert done.stdout.count("Usage:") == len(COMMANDS) + 1
    assert heavy & set(done.stderr.split()) == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_no_flag_twice(name):
    command = main.get_command(None, name)
    flags = [flag for param in command.params for flag in param.opts]
    assert f"hindsight {name}" in command.help
    assert len(flags) == len(set(flags))
