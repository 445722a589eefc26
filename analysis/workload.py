"""The top owner of some pods, by which all results are keyed."""

from typing import NamedTuple


class Workload(NamedTuple):
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.kind}/{self.name}"

    @property
    def title(self) -> str:
        """As messages name it."""
        return f"{self.namespace}/{self.name}"
