"""Write the recommender's state as VPA checkpoints, so that a new VPA can start warm."""

import json
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from hindsight.analysis.units import HOUR_US, plural
from hindsight.analysis.vpa.checkpoint import save_status
from hindsight.jobs.console import log
from hindsight.jobs.phrases import some_of
from hindsight.jobs.recommend.feeding import FedHistory
from hindsight.jobs.recommend.findings import Facts

_API_VERSION = "autoscaling.k8s.io/v1"


def write_checkpoints(history: FedHistory, all_facts: Sequence[Facts], path: Path) -> None:
    states, now_us = deepcopy(history.states), history.moment.now_us
    items: dict[tuple[str, str], dict[str, Any]] = {}
    clashes = []
    for facts in (facts for facts in all_facts if facts.is_known):
        # VPA leaves out the open window of each pod that exists, which a restart would count twice.
        for index in facts.tracks:
            if _pod_exists(history, index):
                history.recommender.drop_open_peak(
                    index, states.histograms["memory"][facts.place], now_us
                )
        workload, container = facts.container.workload, facts.container.name
        autoscaler = history.objects.autoscalers.get(workload)
        owner = autoscaler.name if autoscaler else workload.name
        name = f"{owner}-{container}"
        if (workload.namespace, name) in items:
            clashes.append(f"{workload}/{container}")
            continue
        items[workload.namespace, name] = {
            "apiVersion": _API_VERSION,
            "kind": "VerticalPodAutoscalerCheckpoint",
            "metadata": {"name": name, "namespace": workload.namespace},
            "spec": {"vpaObjectName": owner, "containerName": container},
            "status": save_status(states, facts.place, now_us),
        }
    if clashes:
        log.warning(
            f"No checkpoint was written for {some_of(clashes)}, because another has its name. "
            "Import a VPA object with a name of its own for each of these workloads."
        )
    listing = {"apiVersion": _API_VERSION, "kind": "VerticalPodAutoscalerCheckpointList"}
    path.write_text(json.dumps(listing | {"items": list(items.values())}, indent=1) + "\n")
    log.info("Wrote %s to %s.", plural(len(items), "checkpoint"), path)


def _pod_exists(history: FedHistory, index: int) -> bool:
    """As `pods` says. Failing that, a pod that is silent for over an hour counts as deleted."""
    track = history.roster.tracks[index]
    last_us = max(history.seen["last_us"][index], history.recommender.tracks["memory_us"][index])
    return bool(
        track.pod_live or (not track.pod_gone and history.moment.now_us - last_us <= HOUR_US)
    )
