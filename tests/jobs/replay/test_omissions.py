"""What the models leave out is said when the data asks for it."""

from support.replays import node_pool, workload


def test_what_workloads_and_pools_ask_for_beyond_the_model_is_named(cluster):
    batch = workload("Deployment", "batch", schedulerName="volcano", priorityClassName="low")
    limits = {"hugepages-2Mi": "1Gi", "nvidia.com/gpu": 0}
    batch["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = limits
    gone = workload("Deployment", "gone", schedulerName="yunikorn")
    cluster.add(batch, gone, node_pool(limits={"cpu": 100, "ephemeral-storage": "1Ti"}))
    cluster.node("n", "S", node_group="default")
    cluster.pod(1, "n", of="batch")
    cluster.pod(1, "n", of="balloon", constraints={"priority": -1})
    cluster.replay()
    said = " ".join(cluster.said.split())
    assert "out requests for hugepages-2Mi (shop/batch) and scheduler volcano (shop/batch)." in said
    assert "PriorityClass low is unknown" in said
    assert "shop/balloon have a negative priority" in said
    assert "limit on ephemeral-storage" in said


def test_the_priority_expander_asks_for_ranks(cluster):
    for group in "ab":
        cluster.node(group, "S", 2, node_group=group)
    expander = "--today", "expander=priority"
    assert "rank alike" in " ".join(cluster.run("replay", *expander).stderr.split())
    assert "alike" not in cluster.run("replay", *expander, "--today", "a.priority=1").stderr
