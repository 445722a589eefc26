"""Kubernetes objects for tests, and a guard that keeps tests away from real clusters."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

T0 = datetime(2026, 1, 1, tzinfo=UTC)
LONG_AGO = -30 * 86400


def forget_real_clusters(monkeypatch, home):
    """Leave no kubeconfig, service account or proxy for a command to find."""
    monkeypatch.setenv("HOME", str(home))
    for name in list(os.environ):
        if name.startswith("KUBE") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def at(seconds):
    return (T0 + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def thing(version, kind, name, namespace="shop", metadata=None, **fields):
    names = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": names | (metadata or {}), **fields}


def owned_by(kind, name):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}
    return {"ownerReferences": [owner]}


def condition(kind, seconds, status="True", **fields):
    return {"type": kind, "status": status, "lastTransitionTime": at(seconds), **fields}


def container(name="app", cpu="500m", memory="1Gi", **fields):
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    return {"name": name, "image": "app", "resources": resources, **fields}


def pod(name, *, bound=LONG_AGO, node="n1", cpu="500m", metadata=None, spec=None, status=None):
    """A running pod; a pending one if `node` is None."""
    scheduled = condition("PodScheduled", bound, "True" if node else "False")
    return thing(
        "v1",
        "Pod",
        name,
        metadata={"uid": name, "creationTimestamp": at(bound)} | (metadata or {}),
        spec={"nodeName": node, "containers": [container(cpu=cpu)]} | (spec or {}),
        status={"phase": "Running" if node else "Pending", "conditions": [scheduled]}
        | (status or {}),
    )


def terminated(seconds, reason="Completed", key="state"):
    """The `containerStatuses` of a pod whose container ended."""
    end = {"exitCode": 0, "reason": reason, "finishedAt": at(seconds)}
    return {"containerStatuses": [{"name": "app", key: {"terminated": end}}]}


def node(name="n1", *, created=LONG_AGO, heartbeat=0, labels=None, spec=None):
    return thing(
        "v1",
        "Node",
        name,
        None,
        {"uid": name, "creationTimestamp": at(created), "labels": labels or {}},
        spec=spec or {},
        status={
            "capacity": {"cpu": "4", "memory": "16Gi", "pods": "110"},
            "allocatable": {"cpu": "3920m", "memory": "15Gi", "pods": "110"},
            "conditions": [condition("Ready", created, lastHeartbeatTime=at(heartbeat))],
        },
    )


def pod_metrics(name, timestamp, cpu="250000000n", memory="524288Ki", version="v1beta1"):
    containers = [{"name": "app", "usage": {"cpu": cpu, "memory": memory}}]
    fields = {"timestamp": timestamp, "window": "15s", "containers": containers}
    return thing(f"metrics.k8s.io/{version}", "PodMetrics", name, **fields)


def save(name, *items):
    """Write a file as `kubectl get -o json` does."""
    Path(name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return name
