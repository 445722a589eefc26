"""Today's flags come from the autoscalers' own Deployments."""

import json

import pytest

from hindsight.jobs.sources.kubernetes.autoscaler_flags import autoscaler_settings
from support.replays import workload
from support.vpa_cases import vpa

GATES = "ReservedCapacity=true, SpotToSpotConsolidation=true,NodeOverlay=true"
KARPENTER = {
    "name": "controller",
    "image": "registry.example/karpenter/controller:1.14.1@sha256:00",
    "env": [
        {"name": "FEATURE_GATES", "value": GATES},
        {"name": "BATCH_MAX_DURATION", "value": "30s"},
        {"name": "TOKEN", "value": "hunter2 --preference-policy=Ignore"},
        {"name": "MIN_VALUES_POLICY", "valueFrom": {"secretKeyRef": {"name": "hunter2"}}},
    ],
}
SCALER = {
    "image": "registry.example/cluster-autoscaler",
    "args": [
        *("--balance-similar-node-groups", "-v=4", "--expendable-pods-priority-cutoff", "-5"),
        *("--scale-down-unneeded-time=$(WAIT)", "--expander=$(EXPANDER)", "--scan-interval=$SCAN"),
        *("--max-empty-bulk-delete=30", "--cloud-config=$(TOKEN)"),
    ],
    "env": [
        {"name": "WAIT", "value": "2m"},
        {"name": "EXPANDER", "valueFrom": {"configMapKeyRef": {"name": "scaler"}}},
        {"name": "TOKEN", "value": "hunter2 --max-nodes-total=1"},
    ],
}
UPDATER = {"image": "registry.example/vpa-updater:1.7.1", "args": ["--min-replicas=1", "--v=4"]}
RECOMMENDER = {
    "image": "registry.example/vpa-recommender:1.7.1",
    "args": ["--password=hunter2", "--target-cpu-percentile", "0.90", "--oom-bump-up-ratio='2'"],
}


def deployment(name, container):
    manifest = workload("Deployment", name)
    manifest["spec"]["template"]["spec"]["containers"][0] |= container
    return manifest


@pytest.mark.parametrize(
    ("container", "program", "flags"),
    [
        (
            KARPENTER,
            "karpenter",
            [
                f"--feature-gates={GATES.replace(' ', '')}",
                "--batch-max-duration=30s",
                "--min-values-policy=unknown",
            ],
        ),
        (
            SCALER,
            "cluster-autoscaler",
            [
                "--balance-similar-node-groups=true",
                "--expendable-pods-priority-cutoff=-5",
                "--scale-down-unneeded-time=2m",
                "--expander=unknown",
                "--scan-interval=unknown",
                "--max-empty-bulk-delete=30",
            ],
        ),
        (UPDATER, "vpa-updater", ["--min-replicas=1"]),
        (RECOMMENDER, "vpa-recommender", ["--target-cpu-percentile=0.90", "--oom-bump-up-ratio=2"]),
    ],
)
def test_only_known_flags_are_kept_and_they_read_back_the_same(container, program, flags):
    kept = {"image": program, "args": flags}
    assert autoscaler_settings(container) == autoscaler_settings(kept) == kept


def test_the_baseline_runs_as_karpenter_and_vpas_updater_are_deployed(cluster):
    named = {"karpenter": KARPENTER, "updater": UPDATER, "recommender": RECOMMENDER}
    cluster.add(*(deployment(*pair) for pair in named.items()), vpa())
    cluster.node("n", "S", capacity_type="spot")
    cluster.pod(1.5, "n", of="web")
    cluster.use(1)
    (row,) = cluster.rows("replay")
    settings = json.loads(cluster.hindsight.value("SELECT settings::VARCHAR FROM replays"))
    names = "SpotToSpotConsolidation", "batchMaxDuration", "min-replicas"
    assert [settings[name] for name in names] == ["true", "30s", "1"]
    assert row["vpa_evictions"] > 0
    said = " ".join(cluster.said.split())
    assert "Your karpenter runs with NodeOverlay, which the replay lacks." in said
    assert "recommender runs with --oom-bump-up-ratio=2, and these" in said

    assert "--oom-bump-up-ratio=2," in cluster.run("recommend").stderr
    assert "runs with" not in cluster.run("recommend", "--oom-bump-up-ratio=2").stderr


def test_cluster_autoscaler_is_told_from_its_namesakes_and_hidden_values_are_named(cluster):
    cluster.add(deployment("a", {"name": "cluster-autoscaler-operator"}), deployment("b", SCALER))
    cluster.node("n", "S", 2)
    said = " ".join(cluster.run("replay", "--autoscaler", "cluster-autoscaler").stderr.split())
    assert "does not show the value of expander and scan-interval" in said
    settings = json.loads(cluster.hindsight.value("SELECT settings::VARCHAR FROM replays"))
    names = "scale-down-unneeded-time", "max-scale-down-parallelism", "expander"
    assert [settings[name] for name in names] == ["2m", "30", "least-waste"]


def test_an_unknown_spot_gate_is_said_to_be_assumed(cluster):
    cluster.node("n", "S", 2, capacity_type="spot")
    cluster.replay()
    assert "--today SpotToSpotConsolidation=true" in " ".join(cluster.said.split())


def test_waste_and_recommend_name_a_hidden_value_too(cluster):
    scaler = SCALER | {"args": ["--skip-nodes-with-local-storage=$(EXPANDER)"]}
    recommender = RECOMMENDER | {"args": ["--target-cpu-percentile=$SHARE"]}
    cluster.add(deployment("scaler", scaler), deployment("recommender", recommender))
    cluster.node("n", "S", 2)
    cluster.pod(1.5, "n", of="web")
    cluster.use(1)
    for command, flag in (("waste", "skip-nodes-with-local"), ("recommend", "target-cpu")):
        said = " ".join(cluster.run(command).stderr.split())
        assert f"does not show the value of {flag}" in said
        assert "=unknown" not in said
