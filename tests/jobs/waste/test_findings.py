"""Ways in which a node group could mislead cluster-autoscaler."""

from support.node_groups import GIB, MIB, at, daemon, node, pod, waste

TAG = "k8s.io/cluster-autoscaler/node-template"
M5 = {
    "instance_type": "m5.xlarge",
    "gib": 15.4,
    "cpu_allocatable_cores": 3.92,
    "memory_allocatable_bytes": 14800 * MIB,
    "max_pods": 58,
}


def taint(key, value=""):
    return [{"key": key, "value": value, "effect": "NoSchedule"}]


def findings(hindsight, where, columns="finding, subject"):
    return hindsight.query(f"SELECT {columns} FROM node_group_findings WHERE {where} ORDER BY ALL")


def test_differences_are_reported_for_as_long_as_they_lasted(hindsight):
    nodes = [
        node("a", end=4, zone="east", labels={"tier": "web"}),
        node("b", end=4, zone="east", labels={"tier": "web"}),
        node(
            "c",
            8,
            32,
            1,
            3,
            instance_type="L",
            zone="west",
            labels={"tier": "db"},
            taints=taint("db"),
        ),
    ]
    waste(hindsight, nodes=nodes)
    span = (at(1).timestamp(), at(3).timestamp())
    assert findings(
        hindsight, "finding LIKE 'm%'", "finding, subject, epoch(start_time), epoch(end_time)"
    ) == [
        ("mixed-allocatable", "cpu", *span),
        ("mixed-allocatable", "memory", *span),
        ("mixed-instance-types", None, *span),
        ("mixed-labels", "tier", *span),
        ("mixed-taints", "db", *span),
        ("multiple-zones", None, *span),
    ]
    ((said,),) = findings(hindsight, "finding = 'mixed-instance-types'", "explanation")
    assert said.startswith("Nodes differ in instance type: M on 2 nodes and L on c.")


def test_harmless_differences_are_not_reported(hindsight):
    def labels(name):
        return {
            "kubernetes.io/hostname": name,
            "alpha.eksctl.io/instance-id": f"i-{name}",
            "tier": "web",
        }

    pool = {"node_group": "pool", "labels": {"karpenter.sh/nodepool": "pool"}}
    nodes = [
        node("a", labels=labels("a")),
        node("b", gib=15.95, labels=labels("b"), taints=taint("node.cilium.io/agent-not-ready")),
        node("c", end=0.05, labels=labels("c"), taints=taint("warming-up")),
        node(
            "c",
            start=0.05,
            labels=labels("c"),
            taints=taint("ToBeDeletedByClusterAutoscaler", "17"),
        ),
        node("d", labels={"tier": "web"}, taints=taint("mine")),
        node("e", zone="east", **pool),
        node("f", 8, 32, instance_type="L", zone="west", **pool),
    ]
    waste(hindsight, "--startup-taint", "mine", nodes=nodes)
    assert findings(hindsight, "finding LIKE 'm%' OR node_group = 'pool'") == []


def test_a_pod_between_the_template_and_real_nodes_is_named_with_the_tags_that_close_the_gap(
    hindsight,
):
    pods = [
        daemon("a", 0.2, 0.5),
        pod("fits", None, 1, (14800 - 512) / 1024),
        pod("gap-0", None, 1, 15, start=1),
        pod("huge", None, 1, 15.75),  # Not even the template holds it beside the DaemonSet.
        pod("elsewhere", None, 1, 15, constraints={"nodeSelector": {"tier": "db"}}),
        pod("web", "a", 1, constraints={"nodeSelector": {"tier": "web"}}),
    ]
    waste(hindsight, nodes=[node("a", labels={"tier": "web"}, **M5)], pods=pods)
    columns = "finding, subject, template_amount, observed_amount, template_source"
    assert findings(hindsight, "finding <> 'template-tags'", columns) == [
        ("daemonset-load", "cpu", None, 200, None),
        ("daemonset-load", "memory", None, 512 * MIB, None),
        ("pod-in-gap", "shop/gap", 15872 * MIB, 14288 * MIB, "assumed"),
        ("template-gap", "cpu", 4000, 3920, "assumed"),
        ("template-gap", "memory", 16 * GIB, 14800 * MIB, "assumed"),
        ("template-gap", "pods", 110, 58, "assumed"),
    ]
    ((start, said),) = findings(
        hindsight, "finding = 'pod-in-gap'", "epoch(start_time), explanation"
    )
    assert start == at(1).timestamp()
    assert "gap-0" in said and "15360Mi" in said
    ((tags,),) = findings(hindsight, "finding = 'template-tags'", "fix")
    assert tags.splitlines() == [
        f"{TAG}/resources/cpu=3920m",
        f"{TAG}/resources/memory=14800Mi",
        f"{TAG}/resources/pods=58",
        f"{TAG}/label/tier=web",
    ]

    closed = {
        "cpu_cores": 3.92,
        "memory_bytes": 14800 * MIB,
        "max_pods": 58,
        "labels": {"tier": "web"},
    }
    waste(hindsight, node_groups=[{"node_group": "main"} | closed])
    assert findings(hindsight, "finding <> 'daemonset-load'") == []


def test_a_group_at_zero_is_judged_by_its_providers_formula(hindsight):
    groups = [{"node_group": "idle", "instance_type": "m5.xlarge", "memory_bytes": 16 * GIB}]
    waste(hindsight, nodes=[node("a")], pods=[pod("gap", None, 1, 15)], node_groups=groups)
    columns = "finding, observed_amount, template_source"
    assert findings(hindsight, "node_group = 'idle' AND unit = 'bytes'", columns) == [
        ("pod-in-gap", 14162 * MIB, "imported"),
        ("template-gap", 14162 * MIB, "imported"),
    ]


def test_taints_are_compared_with_an_imported_template_and_tags_are_spelled_for_azure(hindsight):
    nodes = [node("a", instance_type="Standard_D4s_v5", taints=taint("example.com/batch", "yes"))]
    waste(hindsight, nodes=nodes, node_groups=[{"node_group": "main", "taints": taint("old")}])
    assert findings(hindsight, "finding = 'template-gap'", "subject") == [
        ("example.com/batch",),
        ("old",),
    ]
    assert findings(hindsight, "finding = 'template-tags'", "fix") == [
        ("k8s.io_cluster-autoscaler_node-template_taint_example.com_batch=yes:NoSchedule",)
    ]


def test_googles_template_is_not_assumed_to_reserve_nothing(hindsight):
    waste(hindsight, nodes=[node("a", **M5 | {"instance_type": "n2-standard-4"})])
    assert findings(hindsight, "true") == []


def test_one_odd_nodes_taint_is_not_advised_for_the_template(hindsight):
    odd = node("a", taints=[{"key": "debugging", "effect": "NoSchedule"}])
    waste(hindsight, "--no-packing", nodes=[odd, node("b"), node("c")])
    assert hindsight.query("SELECT finding FROM node_group_findings") == [("mixed-taints",)]
