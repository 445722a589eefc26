"""The `hindsight` command."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import click

from hindsight.jobs.console import show_messages, steady
from hindsight.jobs.errors import HindsightError, as_failure, suggest

# In the order of `--help`. Each is `command` in its module under jobs/commands.
_COMMANDS = {
    "demo": "demo",
    "run": "run",
    "doctor": "doctor",
    "pull": "pull",
    "snapshot": "snapshot",
    "import": "import_files",
    "recommend": "recommend",
    "explain": "explain",
    "waste": "waste",
    "churn": "churn",
    "replay": "replay",
    "sweep": "sweep",
    "backtest": "backtest",
    "forecast": "forecast",
    "report": "report",
    "check": "check",
    "patch": "patch",
    "sql": "sql",
}
_INTERRUPTED = 130  # As shells report it. Click's own 1 would read as a breach.


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            ctx.fail(f"There is no command {cmd_name}.{suggest(cmd_name, _COMMANDS)}")
        module = import_module(f"hindsight.jobs.commands.{_COMMANDS[cmd_name]}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each one's whole first line, which click would cut short."""
        helps = {name: str(self.get_command(ctx, name).help) for name in _COMMANDS}
        with formatter.section("Commands"):
            formatter.write_dl([(name, text.partition("\n")[0]) for name, text in helps.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """--config may also stand among the command's own flags."""
        for start, word in enumerate(args):
            if word.partition("=")[0] == "--config":
                end = start + (1 if "=" in word else 2)
                args = [*args[start:end], *args[:start], *args[end:]]
                break
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            ctx.fail(f"{error.format_message()} A command's flags go after its name.")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (HindsightError, OSError) as error:
            _fail(error)
        except (KeyboardInterrupt, RuntimeError) as error:
            # DuckDB takes a Ctrl-C that comes during a query, and raises this in its place.
            if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
                raise
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)


def _fail(error: Exception) -> NoReturn:
    failure = as_failure(error)
    click.echo(f"Error: {failure}", err=True)
    sys.exit(failure.exit_code)


@click.group(
    "hindsight",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="kube-hindsight", message="hindsight %(version)s")
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    envvar="HINDSIGHT_CONFIG",
    metavar="FILE",
    help="The settings file.  [default: hindsight.toml, if there is one]",
)
@click.pass_context
def main(ctx: click.Context, config: Path | None) -> None:
    """What VPA would recommend, and where a cluster's capacity goes, from its own history.

    \b
        hindsight demo --out out/
        hindsight run --prometheus http://localhost:9090 --since 14d --out out/
    """
    from hindsight.jobs.flags import PREFIX, check_variables
    from hindsight.jobs.settings_file import DEFAULT_PATH, read_settings

    show_messages()
    variables = [name for name in os.environ if name.startswith(PREFIX)]
    has_file = config or DEFAULT_PATH.exists()
    if not (variables or has_file):
        return  # Which spares loading the other commands.
    commands = {name: _Commands().get_command(ctx, name) for name in _COMMANDS}
    check_variables(variables, [ctx.command, *commands.values()])
    if has_file:
        ctx.default_map, ctx.obj = read_settings(config or DEFAULT_PATH, commands)


def start() -> None:
    """The installed command. A nightly run is short, so half a second at each end counts."""
    gc.set_threshold(100_000, 20, 100)  # Imports make many objects, and no garbage.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and we need none.
    sys.stdout, sys.stderr = (stream and steady(stream) for stream in (sys.stdout, sys.stderr))
    try:
        main()
    except Exception as fault:  # Python's own exit code, 1, would read as a breach.
        _fail(fault)
    finally:
        gc.freeze()  # Spares the interpreter a last search through all of them.
