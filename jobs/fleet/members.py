"""The clusters that hindsight.toml lists, and each one's settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, suggest
from hindsight.jobs.phrases import listed
from hindsight.jobs.places import PLACES
from hindsight.reports.slug import slug

Values = dict[str, Any]  # Those of a command's flags, by field name.

# Ways that exclude each other. One in a cluster's table displaces the others of the file's top.
_RIVALS = (
    ({"start"}, {"since"}),
    ({"token"}, {"token_file"}, {"token_command"}, {"username", "password"}, {"sigv4_region"}),
    ({"ca_file"}, {"insecure_skip_verify"}),
    ({"in_cluster"}, {"kubeconfig", "context"}),
)
_SOURCES = ("prometheus", "tenant", "select", "kubeconfig", "context", "import_")
# What tells one cluster from another, by the settings that turn a source on.
_IDENTITIES = {
    ("prometheus",): ("prometheus", "tenant", "header", "select", "cluster"),
    ("in_cluster", "kubeconfig", "context"): ("in_cluster", "kubeconfig", "context"),
}


def report_folder(name: str) -> str:
    """Of a cluster, within the fleet's."""
    return f"clusters/{slug(name)}"


@dataclass(frozen=True)
class Fleet:
    file: Path
    defaults: Mapping[str, Mapping[str, Values]]  # By cluster and command.


@dataclass(frozen=True)
class Call:
    """A command line, in a fleet's folder."""

    fleet: Fleet
    context: click.Context
    shared: Values
    read: Callable[[Values], Values]  # The same command line, over other defaults.

    @property
    def is_for_all(self) -> bool:
        return self.shared["cluster"] is None and not self._names_a_file

    def members(self) -> dict[str, Values]:
        self._check_sources()
        members = {name: self._member(name) for name in self.fleet.defaults}
        self._check_places(members)
        self._check_distinct(members)
        return members

    def chosen(self) -> Values:
        name, names, file = self.shared["cluster"], self.fleet.defaults, self.fleet.file
        if name in names and self._names_a_file:
            return self._member(name) | {"db": self.shared["db"]}
        if name in names:
            return self._member(name)
        if self._names_a_file:
            log.warning(
                f"{self.shared['db']} is used alone, with the settings of none of the clusters in "
                f"{file}. For one of those, give --cluster; for all, leave --db out."
            )
            return self.shared
        cause = f"has no cluster {name}.{suggest(name, names)}" if name else "lists a fleet."
        raise InputError(f"{file} {cause} Give --cluster one of: {', '.join(names)}.")

    @property
    def _names_a_file(self) -> bool:
        """A --db that exists means that very file, and not the pattern of a fleet's files."""
        db = self.shared["db"]
        return self._is_typed("db") and isinstance(db, Path) and db.is_file()

    def _is_typed(self, key: str) -> bool:
        return self.context.get_parameter_source(key) is ParameterSource.COMMANDLINE

    def _beats_the_file(self, key: str) -> bool:
        source = self.context.get_parameter_source(key)
        return source in (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT)

    def _own(self, name: str) -> Values:
        return self.fleet.defaults[name][str(self.context.command.name)]

    def _member(self, name: str) -> Values:
        own, db = self._own(name), self.shared["db"]
        try:
            values = self.read(_over(self.context.default_map or {}, own))
            if "db" in own:  # It stands even against --db, which is only a pattern here.
                (option,) = (each for each in self.context.command.params if each.name == "db")
                values["db"] = option.type_cast_value(self.context, own["db"])
            else:
                values["db"] = db.with_stem(f"{db.stem}-{slug(name)}")
        except click.UsageError as error:
            place = f"{self.fleet.file}, [clusters.{name}]"
            raise InputError(f"{place}: {error.format_message()}") from None
        if "out" in values and not self._has_own_folder(own):
            values["out"] = self.shared["out"] / report_folder(name)
        return values | {"cluster": own.get("cluster", name)}

    def _has_own_folder(self, own: Values) -> bool:
        """`run` always fills the fleet's folder. Other commands take a typed --out as it stands."""
        if self._is_typed("out") and self.shared["cluster"]:
            return self.context.command.name != "run"
        return "out" in own and not self._beats_the_file("out")

    def _check_sources(self) -> None:
        """Or else one cluster's history would be stored, and counted, as that of each."""
        for key in filter(self._beats_the_file, _SOURCES):
            owns = [str(self._own(name).get(key)) for name in self.fleet.defaults]
            is_history = key == "import_" and not all(
                text.startswith("prices=") for text in self.shared[key]
            )
            if len(owns if is_history else set(owns)) > 1:
                flag = key.rstrip("_")
                raise InputError(
                    f"--{flag} or HINDSIGHT_{flag.upper()} would give one source to all the "
                    f"clusters in {self.fleet.file}. Unset it, or give --cluster."
                )

    def _check_distinct(self, members: Mapping[str, Values]) -> None:
        for switches, keys in _IDENTITIES.items():
            first: dict[str, str] = {}
            for name, values in members.items():
                if not any(map(values.get, switches)):
                    continue
                if (other := first.setdefault(repr([values[key] for key in keys]), name)) != name:
                    flags = listed(key.replace("_", "-") for key in keys)
                    raise InputError(
                        f"{self.fleet.file}: {other} and {name} would read the same cluster, since "
                        f"they have the same {flags}. Set one of those in each cluster's table, "
                        "and not by a flag or in the environment."
                    )

    def _check_places(self, members: Mapping[str, Values]) -> None:
        for key in self.shared.keys() & PLACES:
            first = {self.shared[key]: "the fleet"} if key == "out" else {}
            for name, values in members.items():
                if (other := first.setdefault(values[key], name)) != name:
                    raise InputError(
                        f"{self.fleet.file}: {other} and {name} have the same {key}. "
                        "Give each its own."
                    )


def _over(top: Mapping[str, Any], own: Values) -> Values:
    displaced: set[str] = set()
    for ways in _RIVALS:
        if any(way & own.keys() for way in ways):
            displaced.update(*(way for way in ways if not way & own.keys()))
    return {key: value for key, value in top.items() if key not in displaced} | own
