"""Documents as checked objects that hold only allowed fields."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.kubernetes.kinds import kind_of
from hindsight.jobs.sources.kubernetes.shapes import Misshapen, prune

Object = dict[str, Any]


@dataclass
class Objects:
    """Objects by kind. Of two with one name the later holds, except for measurements.

    With `strict`, for files, a wrong object is an error. Without, for an API server that may know
    newer fields than we do, it is left out and noted in `faults`.
    """

    strict: bool = True
    skipped: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    _kept: defaultdict[str, dict[object, Object]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, documents: Iterable[object]) -> None:
        for kind_name, item in _unwrap(documents, {}):
            if not (kind := kind_of(kind_name, item)):
                self.skipped[kind_name] += 1
                continue
            try:
                kept = {"kind": kind_name} | prune(_named(item), kind.shape, strict=self.strict)
            except Misshapen as fault:
                self.faults.append(f"{kind_name} {_title(item)}: {fault}")
                if self.strict:
                    raise InputError(self.faults[-1]) from None
                continue
            metadata = kept["metadata"]
            namespace = metadata.pop("namespace", None) or "default"
            if kind.namespaced:
                metadata["namespace"] = namespace
            key = (metadata.get("namespace"), metadata["name"], kept.get("timestamp"))
            self._kept[kind_name][key] = kept

    def extend(self, other: "Objects") -> None:
        self.faults += other.faults
        self.skipped += other.skipped
        for kind, kept in other._kept.items():
            self._kept[kind] |= kept

    def of(self, kind: str) -> list[Object]:
        return list(self._kept.get(kind, {}).values())

    def counts(self) -> dict[str, int]:
        return {kind: len(kept) for kind, kept in self._kept.items()}


def _unwrap(documents: Iterable[object], inherited: Object) -> Iterator[tuple[str, Object]]:
    """Each object with its kind. The items of a typed list, such as PodList, name none."""
    for position, document in enumerate(documents, 1):
        if isinstance(document, list):
            yield from _unwrap(document, inherited)
            continue
        item = inherited | document if isinstance(document, dict) else {}
        kind = item.get("kind") or inherited.get("kind")
        if not isinstance(kind, str) or not (kind.isascii() and kind.isalnum()):
            raise InputError(
                f"{'item' if inherited else 'document'} {position} has no kind, so it is not a "
                "Kubernetes object. Give manifests, or the output of `kubectl get -o json`."
            )
        if kind != "List" and not (kind.endswith("List") and "items" in item):
            yield kind, item
        elif isinstance(items := item.get("items") or [], list):
            typed = {"apiVersion": item.get("apiVersion")} if kind != "List" else {}
            yield from _unwrap(items, typed | {"kind": kind.removesuffix("List")})
        else:
            raise InputError(f"{kind}: items must be a list. Check its form and indentation.")


def _named(item: Object) -> Object:
    """A manifest may leave its name to the API server, and give only the stem."""
    metadata = item.get("metadata")
    if isinstance(metadata, dict) and "name" not in metadata and "generateName" in metadata:
        return item | {"metadata": metadata | {"name": metadata["generateName"]}}
    return item


def _title(item: Object) -> str:
    metadata = item.get("metadata")
    names = [metadata.get(k) for k in ("namespace", "name")] if isinstance(metadata, dict) else []
    return "/".join(name for name in names if isinstance(name, str) and name) or "without a name"
