"""The stored Kubernetes objects."""

import json
from typing import Any

from hindsight.jobs.warehouse.database import Warehouse


def manifests(warehouse: Warehouse, kind: str) -> list[dict[str, Any]]:
    return [json.loads(row["manifest"]) for row in warehouse.rows("warehouse/manifests", kind=kind)]
