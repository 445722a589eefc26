"""Read hindsight.toml: keys are flag names, at the top or under a command's or a cluster's name."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from hindsight.jobs.errors import InputError, suggest
from hindsight.jobs.fleet.members import Fleet
from hindsight.jobs.sources.files.text import read_text

DEFAULT_PATH = Path("hindsight.toml")

# Other commands mean something else by these names, and would quietly re-date or relabel files.
_ONLY_IN_OWN_SECTION = {"import": ("at", "set"), "report": ("format",)}


Defaults = dict[str, dict[str, Any]]  # By command.


def read_settings(
    path: Path, commands: Mapping[str, click.Command]
) -> tuple[Defaults, Fleet | None]:
    document = _parse(path)
    clusters = document.pop("clusters", {})
    if not isinstance(clusters, dict) or not all(type(t) is dict for t in clusters.values()):
        raise InputError(f"{path}: give each cluster a table of its own, headed [clusters.NAME].")
    options = {name: _options(command) for name, command in commands.items()}
    own = {
        name: _defaults(table, options, f"{path}, [clusters.{name}]")
        for name, table in clusters.items()
    }
    return _defaults(document, options, str(path)), Fleet(path, own) if own else None


def _defaults(
    document: Mapping[str, Any], options: Mapping[str, Mapping[str, click.Option]], place: str
) -> Defaults:
    """A key under a command's name beats the same key at the top."""
    every_key = {key for known in options.values() for key in known}
    sections = {name: table for name, table in document.items() if isinstance(table, dict)}
    shared = _checked({k: v for k, v in document.items() if k not in sections}, every_key, place)
    for name in sections.keys() - options.keys():
        cure = suggest(name, [*options, "clusters"])
        if "[clusters." in place:
            cure += ' A name with dots needs quotes, as in [clusters."prod.example.com"].'
        raise InputError(f"{place}: [{name}] is not a command.{cure}")

    defaults = {}
    for name, known in options.items():
        own = _checked(sections.get(name, {}), set(known), f"{place}, [{name}]")
        inherited = {k: v for k, v in shared.items() if k not in _ONLY_IN_OWN_SECTION.get(name, ())}
        defaults[name] = {
            str(known[key].name): _as_typed(value, known[key], place, name)
            for key, value in (inherited | own).items()
            if key in known
        }
    return defaults


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. A line should look like since = "14d".'
        ) from None


def _options(command: click.Command) -> dict[str, click.Option]:
    options = (param for param in command.params if isinstance(param, click.Option))
    return {option.opts[0].removeprefix("--"): option for option in options}


def _checked(table: dict[str, Any], known: set[str], place: object) -> dict[str, Any]:
    values = {key.replace("_", "-"): value for key, value in table.items()}
    for key in values.keys() - known:
        raise InputError(f"{place}: there is no setting {key}.{suggest(key, known)}")
    return values


def _as_typed(value: object, option: click.Option, place: str, command: str) -> str | list[str]:
    """The value as it would be typed after the flag, so that both are checked alike."""
    items = value if option.multiple and isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        takes = f'a list like ["{option.metavar}"]' if option.multiple else "one value"
        raise InputError(f"{place}: for `{command}`, {option.opts[0][2:]} takes {takes}.")
    return [str(item) for item in items] if option.multiple else str(value)
