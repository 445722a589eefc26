"""Samples and VPA objects for the recommender's tests."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from support.reference_vpa import CONFORMANCE

MIB = 2**20
START = datetime(2026, 1, 1, tzinfo=UTC)
KEY = ("namespace", "workload_kind", "workload", "container", "resource")
FIGURES = ("lower_bound", "target", "uncapped_target", "upper_bound")


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat()


def figures(text):
    """The recommendations in a CSV text, by their key."""
    rows = csv.DictReader(io.StringIO(text))
    return {tuple(row[k] for k in KEY): tuple(int(row[k]) for k in FIGURES) for row in rows}


def import_case(hindsight, name):
    """Import a conformance case, and give its flags."""
    folder = CONFORMANCE / name
    files = {"usage": "usage.parquet", "ooms": "ooms.csv", "manifests": "vpa.yaml"}
    for table, file in files.items():
        if (folder / file).exists():
            hindsight("import", table, folder / file)
    return (folder / "flags.txt").read_text().split() if (folder / "flags.txt").exists() else []


def usage(minutes, cpu=0.1, memory=500 * MIB, pod="web-aaa-1", container="app", workload="web"):
    """CSV lines for a pod of a Deployment in namespace shop. An amount may depend on the minute."""
    return [
        f"{at(minute)},shop,Deployment,{workload},{pod},{container},"
        + ",".join(str(value(minute) if callable(value) else value) for value in (cpu, memory))
        for minute in minutes
    ]


def import_usage(hindsight, *parts):
    header = "timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes"
    hindsight.load("usage", "\n".join([header, *(line for part in parts for line in part)]))


def import_objects(hindsight, *objects):
    Path("objects.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    )
    hindsight("import", "manifests", "objects.json")


def vpa(*policies, name="web-vpa", target="web", **more):
    return {
        "apiVersion": "autoscaling.k8s.io/v1",
        "kind": "VerticalPodAutoscaler",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {
            "targetRef": {"kind": "Deployment", "name": target},
            "resourcePolicy": {"containerPolicies": policies},
        },
        **more,
    }


def recommended(hindsight, *flags):
    """The rows of `recommend`, by container and resource."""
    return {(row["container"], row["resource"]): row for row in hindsight.rows("recommend", *flags)}
