"""Where cluster-autoscaler's groups and flags come from."""

import json
from dataclasses import replace

from hindsight.analysis.replay.model import Offer
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.node_groups import node_groups
from support import replays
from support.replay_cases import HOUR, ZONE, Case, at, machine
from support.replays import GIB, workload

AUTOSCALER = ("--autoscaler", "cluster-autoscaler")


def groups_of(case, given=None, pools=frozenset()):
    assumptions = Assumptions()
    groups = node_groups(case.inputs(HOUR), given or {}, pools, assumptions)
    return {group.name: group for group in groups}, " ".join(assumptions.sentences)


def test_prices_alone_give_a_group_for_each_type(cluster):
    for name, cores, gib, price in (("P", 4, 16, 0.2), ("Q", 8, 8, 0.35), ("R", 4, 8, 0.3)):
        cluster.price(name, cores, price, memory_bytes=gib * GIB)
    cluster.pod(3, memory_request_bytes=4 * GIB)
    cluster.last = cluster.rows("replay", *AUTOSCALER)[-1]
    assert cluster.launched("node_group, instance_type, price_per_hour") == [("R", "R", 0.3)]
    assert "assumed to be from 0 with no maximum" in " ".join(cluster.said.split())


def test_todays_flags_come_from_the_deployment_and_no_other_argument_is_kept(cluster):
    deployment = workload("Deployment", "scaler")
    deployment["spec"]["template"]["spec"]["containers"][0] |= {
        "image": "registry.example/autoscaling/cluster-autoscaler:v1.34.2",
        "command": ["./cluster-autoscaler", "--nodes=1:5:general", "--cloud-config=hunter2"],
        "args": ["--scale-down-unneeded-time", "2m", "--balance-similar-node-groups"],
    }
    cluster.add(deployment)
    for node in "ab":
        cluster.node(node, "M", node_group="general")
    cluster.last = cluster.rows("replay", *AUTOSCALER)[-1]
    assert cluster.move_times() == [130]
    settings = json.loads(cluster.hindsight.value("SELECT settings::VARCHAR FROM replays"))
    assert (settings["version"], settings["balance-similar-node-groups"]) == ("1.34.2", "true")
    assert "hunter2" not in cluster.hindsight.value("SELECT manifest::VARCHAR FROM manifests")


def test_a_pods_direct_owner_decides_whether_it_blocks_a_drain(cluster):
    owners = {"ScaledJob": "Job", "Widget": "ReplicaSet", "Unknown": None, "Workflow": "Workflow"}
    cluster.node("busy", "XL", 9)
    for kind, owner in owners.items():
        cluster.node(kind, "M")
        cluster.pod(0.5, kind, kind=kind, owner_kind=owner)
    cluster.last = cluster.rows("replay", *AUTOSCALER)[-1]
    assert cluster.survivors() == ["Workflow", "busy"]


def test_a_node_pool_becomes_a_group_for_each_type_and_zones_count_only_if_pods_care():
    case = Case()
    case.node("a", "M", group="pool")
    case.node("b", "M", group="pool", zone="b")
    case.node("c", "L", group="pool", capacity_type="spot")
    case.node("boss", "M", labels={"node-role.kubernetes.io/control-plane": ""})
    groups, said = groups_of(case, pools={"pool"})
    assert {name: g.members for name, g in groups.items()} == {
        "pool-L-spot": {"c"},
        "pool-M": {"a", "b"},
    }
    assert all(group.assumed for group in groups.values())
    assert "one for each NodePool and type that ran" in said
    case.pod(1, constraints={"nodeSelector": {ZONE: "b"}})
    assert list(groups_of(case, pools={"pool"})[0]) == ["pool-L-spot-a", "pool-M-a", "pool-M-b"]


def test_imported_groups_take_over_from_karpenters_nodes():
    case = Case()
    case.node("a", "M", group="pool")
    groups, _ = groups_of(case, {"new": {"instance_type": "L", "max_size": 9}}, {"pool"})
    assert {name: group.max_size for name, group in groups.items()} == {"new": 9, "pool-M": 0}


def test_a_group_launches_what_history_shows_it_launching():
    case = Case()
    case.node("old", "M")
    case.node("new", "L", start=1800)
    group = groups_of(case)[0]["default"]
    assert [group.at(at(time)).machine.instance_type for time in (0, 899, 900)] == ["M", "M", "L"]


def test_nodes_that_name_no_group_join_the_imported_one_of_their_type():
    case = Case()
    case.node("a", "M", group="inferred-M")
    given = {"small": {"instance_type": "S"}, "medium": {"instance_type": "m"}, "lost": {}}
    groups, said = groups_of(case, given)
    assert {name: group.members for name, group in groups.items()} == {
        "medium": {"a"},
        "small": set(),
    }
    assert "Node group lost has no node in the window" in said


def test_a_long_price_list_gives_common_sizes_and_what_a_large_pod_needs():
    sizes = (2, 4, 8, 16, 32, 64, 96)
    case = Case(*(machine(f"t{n}-{c}", c, Offer(c * n)) for c in sizes for n in (3, 1, 2)))
    case.pod(40)
    assert set(groups_of(case)[0]) == {"t1-4", "t1-8", "t1-16", "t1-64"}


def test_the_cloud_template_has_the_advertised_size_unless_the_import_says_otherwise():
    kind = machine("m5.xlarge", 4)
    case = Case(replace(kind, allocatable=kind.allocatable._replace(millicores=3920, pods=58)))
    plain, tagged = {"instance_type": "m5.xlarge"}, {"instance_type": "m5.xlarge", "max_pods": 58}
    groups, _ = groups_of(case, {"plain": plain, "tagged": tagged})
    assert groups["plain"].eras[0].cloud.allocatable == (4000, 16 * GIB, 0, 110)
    assert groups["tagged"].eras[0].cloud.allocatable.pods == 58


def test_listed_pods_and_nodes_fill_in_their_imported_history(cluster):
    """Three nodes are nearly empty, but a volume keeps one, and an annotation another."""
    cluster.node("roomy", "M", 2.5, node_group="web")
    for name in ("volume", "annotated", "free"):
        cluster.node(name, "M", node_group="web")
        cluster.pod(0.4, name, of=name, pod=name)
    owner = {"kind": "StatefulSet", "name": "volume", "controller": True}
    born = {"creationTimestamp": replays.at(-replays.HOUR)}
    cluster.add(
        {"apiVersion": "v1", "kind": "Pod", "status": {"phase": "Running"}}
        | {"metadata": born | {"name": "volume", "namespace": "shop", "ownerReferences": [owner]}}
        | {
            "spec": workload(
                "Pod", "volume", "400m", nodeName="volume", volumes=[{"name": "v", "emptyDir": {}}]
            )["spec"]["template"]["spec"]
        }
    )
    kept = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    size = {"cpu": "4", "memory": "16Gi"}
    cluster.add(
        {"apiVersion": "v1", "kind": "Node", "status": {"capacity": size, "allocatable": size}}
        | {"metadata": born | {"name": "annotated", "annotations": kept}}
    )
    cluster.last = cluster.rows("replay", "--autoscaler", "cluster-autoscaler")[-1]
    assert cluster.survivors() == ["annotated", "roomy", "volume"]
