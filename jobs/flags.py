"""Make click commands from settings classes: flags beat the environment, which beats the file."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import Field, dataclass, fields, is_dataclass
from datetime import datetime, timedelta
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import click
from click.core import ParameterSource

from hindsight.analysis.units import format_duration, parse_duration, parse_instant
from hindsight.jobs.errors import InputError
from hindsight.jobs.fleet.members import Call, Fleet, Values
from hindsight.jobs.places import PLACES, on_disk, parse_path, parse_place

# Takes the shared values, and each cluster's.
ForFleet = Callable[[Values, dict[str, Values]], None]

PREFIX = "HINDSIGHT_"

_LIKENESS_OF_A_SLIP = 0.82  # Above that of PORT, which a Service sets, to IMPORT.
_ARGUMENTS = "hindsight.arguments"
_GO_TRUE = ("true", "True", "TRUE", "t", "T", "1")
_GO_FALSE = ("false", "False", "FALSE", "f", "F", "0")
_SOURCE_STRENGTH = {
    ParameterSource.COMMANDLINE: 3,
    ParameterSource.ENVIRONMENT: 2,
    ParameterSource.DEFAULT_MAP: 1,
}


@dataclass
class _Parsed(click.ParamType):  # type: ignore[type-arg]
    """A value read by one of our own parsers."""

    parse: Callable[[str], object]
    name: str

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return value if isinstance(value, timedelta) else self.parse(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


class _Text(click.types.StringParamType):
    envvar_list_splitter = "\n"  # A repeated flag's values may hold spaces, as headers do.

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        text = str(value)
        try:
            text.encode()
        except UnicodeError:
            self.fail("it is not text in this locale. Set LANG to C.UTF-8.", param, ctx)
        return text


TEXT = _Text()


def _finite(text: str) -> float:
    try:
        if abs(number := float(text)) < float("inf"):
            return number
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number; write it like 0.95")


def _instant(text: str) -> datetime:
    if not 1970 <= (instant := parse_instant(text)).year < 2200:
        raise ValueError(f"{text!r} is not between 1970 and 2200; mend it, or leave it out")
    return instant


_CLICK_TYPES: dict[object, Any] = {
    bool: click.BOOL,
    int: click.INT,
    float: _Parsed(_finite, "number"),
    str: TEXT,
    Path: _Parsed(parse_path, "path"),
    datetime: _Parsed(_instant, "time"),
    timedelta: _Parsed(parse_duration, "duration"),
}


def _option(field: Field[Any], annotation: Any) -> click.Option:
    if get_origin(annotation) in (Union, UnionType):
        (annotation,) = (member for member in get_args(annotation) if member is not NoneType)
    repeatable = get_origin(annotation) is tuple
    if repeatable:
        annotation = get_args(annotation)[0]
    is_choice = get_origin(annotation) is Literal
    name = field.name.rstrip("_")  # `for_` stands for --for.
    flag = name.replace("_", "-")
    about, default = field.metadata["about"], field.default
    if default not in (None, ()) and annotation is not bool:
        shown = format_duration(default) if isinstance(default, timedelta) else default
        about += f"  [default: {', '.join(shown) if isinstance(shown, tuple) else shown}]"
    kind = _Parsed(parse_place, "path") if name in PLACES else _CLICK_TYPES.get(annotation)
    return click.Option(
        [f"--{flag}/--no-{flag}" if annotation is bool else f"--{flag}", field.name],
        type=click.Choice(get_args(annotation)) if is_choice else kind,
        default=default,
        multiple=repeatable,
        metavar=field.metadata["metavar"],
        envvar=PREFIX + name.upper(),
        help=about + ("  May be repeated." if repeatable else ""),
    )


class SettingsCommand(click.Command):
    """A command whose function takes settings classes, each built from its own flags."""

    def __init__(self, name: str, function: Callable[..., None], without: Collection[str]) -> None:
        hints, self.without = get_type_hints(function), without
        self.groups: dict[str, Any] = {k: hint for k, hint in hints.items() if is_dataclass(hint)}
        self.options = {
            group: [
                _option(field, get_type_hints(group)[field.name])
                for field in fields(group)
                if field.name not in without
            ]
            for given in self.groups.values()
            for group in _bundled(given)
        }
        own = reversed(getattr(function, "__click_params__", []))
        params = [*own, *(option for options in self.options.values() for option in options)]
        self._for_fleet: ForFleet | None = None
        super().__init__(name, callback=function, params=params, help=inspect.getdoc(function))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take `--flag=true` and `--flag=false` too, so that upstream's flags can be pasted."""
        spellings = {
            f"{param.opts[0]}={word}": flag
            for param in self.params
            if param.secondary_opts
            for words, flag in ((_GO_TRUE, param.opts[0]), (_GO_FALSE, param.secondary_opts[0]))
            for word in words
        }
        ctx.meta.setdefault(_ARGUMENTS, list(args))
        # No flag starts like a comment, but SQL does, and a space keeps click from mistaking it.
        args = [f" {arg}" if arg.startswith("-- ") else spellings.get(arg, arg) for arg in args]
        try:
            return super().parse_args(ctx, args)
        except click.BadParameter as error:
            if error.param:
                error.param_hint = _origin(ctx, error.param)
            raise
        except click.UsageError as error:
            # A stray word may be an address with its password, or the rest of a header.
            if "extra argument" in error.message and any(p.name == "header" for p in self.params):
                ctx.fail(
                    "A value has no flag before it. An address needs --prometheus, and a value "
                    "with spaces needs quotes."
                )
            raise

    def invoke(self, ctx: click.Context) -> None:
        values, fleet = _values(ctx), ctx.find_object(Fleet)
        if fleet and self.name != "demo":
            call = Call(fleet, ctx, values, partial(self._reread, ctx))
            if self._for_fleet and call.is_for_all:
                self._for_fleet(values, call.members())
                return
            values = call.chosen()
        with self.arguments(values) as arguments:
            assert self.callback is not None
            self.callback(**arguments)

    def _reread(self, ctx: click.Context, defaults: Values) -> Values:
        """The same command line, over a cluster's own defaults."""
        arguments = list(ctx.meta[_ARGUMENTS])
        return _values(self.make_context(self.name, arguments, ctx.parent, default_map=defaults))

    def for_fleet(self, function: ForFleet) -> None:
        """A decorator: what the command does for a whole fleet. Without one, it needs --cluster."""
        self._for_fleet = function

    def built(self, values: Values) -> dict[str, Any]:
        """The function's arguments, for the values of the flags."""
        rest = dict(values)
        try:
            return {name: _built(group, rest) for name, group in self.groups.items()} | rest
        except ValueError as error:
            raise InputError(str(error)) from None

    @contextmanager
    def arguments(self, values: Values) -> Iterator[dict[str, Any]]:
        """The same, with a local copy of what lies in a bucket."""
        with on_disk(values) as local:
            yield self.built(local)

    def sections(self) -> dict[str, list[click.Option]]:
        """The flags, under their settings class's title."""
        sections: dict[str, list[click.Option]] = {}
        for group, options in self.options.items():
            sections.setdefault(group.__doc__.splitlines()[0].rstrip("."), []).extend(options)
        grouped = [option for options in sections.values() for option in options]
        own = [p for p in self.get_params(click.Context(self)) if isinstance(p, click.Option)]
        return sections | {"Other": [option for option in own if option not in grouped]}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self.sections().items():
            with formatter.section(title):
                formatter.write_dl([row for o in options if (row := o.get_help_record(ctx))])


def _origin(ctx: click.Context, param: click.Parameter) -> str | None:
    """Where a value was set, if not on the command line."""
    return {
        ParameterSource.ENVIRONMENT: str(param.envvar),
        ParameterSource.DEFAULT_MAP: f"{param.opts[0].removeprefix('--')} in the settings file",
    }.get(ctx.get_parameter_source(str(param.name)) or ParameterSource.DEFAULT)


def check_variables(names: Iterable[str], commands: Iterable[click.Command]) -> None:
    """Refuse a misspelt one. Those unlike any of ours are left to other programs."""
    known = {str(p.envvar).removeprefix(PREFIX) for c in commands for p in c.params if p.envvar}
    for name in names:
        if (key := name.removeprefix(PREFIX)) not in known:
            for meant in get_close_matches(key.upper(), known, n=1, cutoff=_LIKENESS_OF_A_SLIP):
                raise InputError(f"there is no setting {name}. Did you mean {PREFIX}{meant}?")


def _values(ctx: click.Context) -> Values:
    values = dict(ctx.params)
    _drop_weaker(ctx, values, "start", "since")
    return values


def _bundled(group: Any) -> list[Any]:
    """A settings class itself, or those that it bundles."""
    return [field.type for field in fields(group) if is_dataclass(field.type)] or [group]


def _built(group: Any, values: dict[str, Any]) -> Any:
    """Takes its values out of `values`."""
    return group(
        **{
            field.name: _built(field.type, values)
            if is_dataclass(field.type)
            else values.pop(field.name, field.default)
            for field in fields(group)
        }
    )


def _drop_weaker(ctx: click.Context, values: dict[str, Any], *rivals: str) -> None:
    """Of settings that exclude each other, keep those from the strongest source."""
    strength = {
        name: _SOURCE_STRENGTH.get(ctx.get_parameter_source(name) or ParameterSource.DEFAULT, 0)
        for name in rivals
        if name in values
    }
    values.update({name: None for name in strength if strength[name] < max(strength.values())})


def command(
    name: str, without: Collection[str] = ()
) -> Callable[[Callable[..., None]], SettingsCommand]:
    """Like `click.command`; each argument annotated with a settings class gets its flags.

    `without` names the fields that this command has no use for.
    """
    return lambda function: SettingsCommand(name, function, without)
