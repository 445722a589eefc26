"""Put manifests and kubectl's output into the warehouse."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from hindsight.analysis.units import plural
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.documents import read_documents
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.sources.files.text import read_text
from hindsight.jobs.sources.kubernetes.objects import store_objects
from hindsight.jobs.sources.kubernetes.top import store_top
from hindsight.jobs.warehouse.database import Warehouse


def import_manifests(
    warehouse: Warehouse, files: Sequence[SavedFile], settings: FileSettings
) -> str:
    """All files go in together, so that a pod finds its owner in another."""
    at_fault = ""

    def documents() -> Iterator[object]:
        nonlocal at_fault
        for file in files:
            found = read_documents(file.path, file.name)
            at_fault = f"{file.name}: "
            yield found
            at_fault = ""

    try:
        return _counted(store_objects(warehouse, documents(), source="import", seen_at=settings.at))
    except InputError as error:
        raise InputError(f"{at_fault}{error}") from None


def import_top(warehouse: Warehouse, files: Sequence[SavedFile], settings: FileSettings) -> str:
    counts: Counter[str] = Counter()
    namespace = settings.constants.get("namespace")
    for file in files:
        text = read_text(file.path, file.name)
        try:
            counts.update(store_top(warehouse, text, seen_at=settings.at, namespace=namespace))
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
    return _counted(counts)


def _counted(counts: Mapping[str, int]) -> str:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
    return f"{plural(sum(counts.values()), 'object')}" + (f" ({kinds})" if kinds else "")
