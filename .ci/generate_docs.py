"""Write docs/reference.md from the commands' help, and docs/tables.md from the database."""

import tempfile
from pathlib import Path

import click

from hindsight.jobs.cli import main
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse

DOCS = Path(__file__).parents[1] / "docs"

REFERENCE = """# Commands and settings

Generated from the commands' help by `make docs`.

A flag beats the environment, which beats the settings file. `--keep-runs` is `HINDSIGHT_KEEP_RUNS`
in the environment, and `keep-runs` (or `keep_runs`) in `hindsight.toml`. A flag that may be
repeated takes a line for each value in the environment, and a list in the file. That file is read
from the current folder, or from `--config FILE` (`HINDSIGHT_CONFIG`); paths in it count from the
current folder too, or from `~`. A key at the top holds for every command that has it, and a key
under a command's name for that command alone. A table `[clusters.NAME]` makes a
[fleet](fleets.md). An unknown key is an error, and so is a variable that is nearly one of ours.

```toml
prometheus = "http://localhost:9090"
db = "prod.duckdb"
target-cpu-percentile = 0.95

[run]
since = "14d"
keep = "90d"
```

Windows are half-open, and a time with no zone is UTC. Analyses default to all stored history, and
count `--since` back from its end, so the same database gives the same answer. A window is cut to
stored history, but an imported pod or node with no `end_time` lasts until any `--end`. Rows go to
standard output, and progress and warnings to standard error. In CSV, text that a spreadsheet would
run as a formula gets a leading apostrophe, which `import` takes off again.

| Exit code | Meaning |
|---|---|
| 0 | Done. Gaps in the history and skipped stages are warnings. |
| 1 | `check` found a breach, or lacked the data to tell. |
| 2 | Bad usage or input. |
| 3 | A source failed, or gave less than was asked. What it did give is stored. |
| 4 | A fault in hindsight itself. `run` still reports its other stages. |
| 130 | Interrupted by Ctrl-C. |
"""

TABLES = """# Tables

Generated from the database's own comments by `make docs`.

The database is a plain DuckDB 2 file: query it with [`sql`](sql.md) or stock DuckDB. Times are
`TIMESTAMPTZ` in UTC, and NULL means unknown. Every table starts with `cluster`, which is left out
below. A result table shows the latest computation; those marked *with history* also have a twin in
schema `history`, with a `run_id` from `runs`, that keeps the last `--keep-runs` computations and
that of the latest `run`. Schema `_store` is private.

The file records its format version. A newer hindsight upgrades it when it opens it, and an older
one refuses it.
"""


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|").replace("<", "&lt;")


def flag_table(options: list[click.Option]) -> str:
    context = click.Context(main)
    records = (record for option in options if (record := option.get_help_record(context)))
    rows = (f"| `{cell(flag).replace('&lt;', '<')}` | {cell(about)} |" for flag, about in records)
    return "\n".join(["| Flag | Meaning |", "|---|---|", *rows])


def reference() -> str:
    parts, groups = [REFERENCE, "## Commands\n"], {}
    for name in main.list_commands(None):
        command = main.get_command(None, name)
        about = command.help.replace("\b\n", "")
        parts.append(f"### {name}\n\n{about}\n")
        sections = command.sections()
        own = [option for option in sections.pop("Other") if "--help" not in option.opts]
        links = (f"[{title}](#{title.lower().replace(' ', '-')}-settings)" for title in sections)
        left_out = ", ".join(f"`--{field.replace('_', '-')}`" for field in command.without)
        parts.append(f"Settings: {', '.join(links)}{left_out and f'; but not {left_out}'}.\n")
        if own:
            parts.append(flag_table(own) + "\n")
        for title, options in sections.items():
            groups.setdefault(title, {}).update({(o.name, o.help): o for o in options})
    parts.append("## Settings\n")
    for title, options in groups.items():
        parts.append(f"### {title} settings\n\n{flag_table(list(options.values()))}\n")
    return "\n".join(parts)


def tables() -> str:
    with tempfile.TemporaryDirectory() as folder:
        settings = DatabaseSettings(Path(folder, "empty.duckdb"))
        with open_warehouse(settings, "create") as warehouse:
            described = warehouse.connection.execute(
                """SELECT
                    table_name,
                    relation.comment,
                    table_name IN (SELECT table_name FROM duckdb_tables()
                        WHERE schema_name = 'history'),
                    list((column_name, data_type, field.comment) ORDER BY column_index)
                FROM duckdb_columns() AS field
                JOIN (
                    SELECT table_oid, comment FROM duckdb_tables()
                    UNION ALL SELECT view_oid, comment FROM duckdb_views()
                ) AS relation USING (table_oid)
                WHERE schema_name = 'main' AND NOT internal AND column_name <> 'cluster'
                GROUP BY ALL
                ORDER BY table_name"""
            ).fetchall()
    parts = [TABLES]
    for name, about, has_history, columns in described:
        rows = (
            f"| `{column}` | {kind.replace('TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ')} "
            f"| {cell(meaning)} |"
            for column, kind, meaning in columns
        )
        mark = " *With history.*" if has_history else ""
        lines = [f"## {name}", "", about + mark, "", "| Column | Type | Meaning |", "|---|---|---|"]
        parts.append("\n".join([*lines, *rows, ""]))
    return "\n".join(parts)


PAGES = {"reference.md": reference, "tables.md": tables}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), encoding="utf-8")
