"""VPA, boosts and HPAs from imported tables to printed rows, on histories worked by hand.

Usage starts an hour before noon, and is steady. So targets are too: one core gives 1168m, and four
give 4742m. Memory rests on VPA's floor of 250Mi. The updater's first round is at 12:01.
"""

import duckdb
from pytest import approx

from support.replays import HOUR, MINUTE, at, pdb, workload
from support.vpa_cases import MIB, vpa

FLOOR = 250 * MIB


def add(cluster, name, replicas, request, use=None, *, node="big", start=-HOUR, **more):
    """Pods and their usage, which has no request columns. Memory may depend on the second."""
    memory, containers = more.pop("memory", lambda _: 100 * MIB), more.pop("containers", ["app"])
    for _ in range(replicas):
        cluster.pod(request, node, start, of=name, **{"memory_request_bytes": FLOOR} | more)
        pod = cluster.tables["pods"][-1]
        cluster.tables.setdefault("usage", []).extend(
            {key: pod[key] for key in ("namespace", "workload_kind", "workload", "pod")}
            | {"timestamp": at(second), "container": container}
            | {"cpu_cores": use, "memory_bytes": memory(second)}
            for second in (range(start, HOUR, MINUTE) if use else ())
            for container in containers
        )


def replay(cluster, *settings):
    options = [word for setting in settings for word in ("--set", setting)]
    cluster.last = cluster.rows("replay", "--autoscaler", "none", *options)[-1]
    return cluster.last


def swept(cluster, name, values, *options):
    """The rows of one sweep, by the value of its setting."""
    varied = "--vary", f"{name}={','.join(values)}"
    rows = cluster.rows("sweep", "--autoscaler", "none", *varied, *options)
    return {row["settings"][name]: row for row in rows}


def figures(row, *names):
    return tuple(row[name] for name in names)


def by_workload(cluster, column):
    rows = cluster._of_last(f"workload, {column}", "replay_evictions", f"AND {column} > 0")
    return dict(rows)


def vpa_object(name, mode, *policies, update=None, **spec):
    made = vpa(*policies, name=name, target=name)
    made["spec"] |= {"updatePolicy": {"updateMode": mode, **(update or {})}, **spec}
    return made


def test_each_mode_on_the_plainest_tables(cluster):
    cluster.node("big", "XL")
    add(cluster, "web", 2, 0.5, 1)
    add(cluster, "web", 1, 0.5, 1, start=30 * MINUTE)
    add(cluster, "single", 1, 0.5, 1)
    add(cluster, "unmeasured", 2, 0.5)
    # Evictions, resizes, and the minutes that web's pods stay at 500m. `single` is never updated.
    expected = {
        "Off": (0, 0, 60 + 60 + 30),
        "Initial": (0, 0, 60 + 60),
        "Recreate": (2, 0, 1 + 2),
        "InPlaceOrRecreate": (0, 2, 1 + 2),
        "InPlace": (0, 2, 1 + 1),
    }

    rows = swept(cluster, "updateMode", expected)

    for mode, (evictions, resizes, minutes) in expected.items():
        row = rows[mode]
        assert figures(row, "pods_evicted", "resizes_applied") == (evictions, resizes), mode
        assert row["cpu_above_request_hours"] == approx(1 + minutes / 60), mode
        assert row["added_core_hours"] == approx(0.668 * (150 - minutes) / 60), mode
        assert row["likely_oom_kills"] == 0, mode
    said = " ".join(row["assumptions"])
    assert "1 workload (shop/unmeasured) of 3" in said
    assert "no running pod of 1 workload (shop/single), with fewer replicas" in said


def test_a_rise_is_seen_only_afterwards_even_if_usage_names_the_workload_otherwise(cluster):
    cluster.node("big", "XL")
    add(cluster, "web", 2, 1.168, 1, memory=lambda second: MIB * (1000 if second >= 1200 else 100))
    for row in cluster.tables["usage"]:
        row |= {"workload_kind": "ReplicaSet", "workload": "web-abc"}

    replay(cluster, "updateMode=Recreate")

    assert cluster.move_times() == [21 * MINUTE, 22 * MINUTE]
    assert cluster.last["likely_oom_kills"] is None  # Memory changed, and limits are unknown.


def test_each_resize_policy_for_a_target_above_the_node(cluster):
    cluster.node("big", "M")
    add(cluster, "hog", 1, 1, 4)
    add(cluster, "neighbour", 1, 1)
    add(cluster, "agent", 1, 0.5, kind="DaemonSet")
    names = ["resizes_applied", "resizes_deferred", "resizes_deferred_for_ever"]
    names += ["resizes_infeasible", "deferred_seconds", "held_core_hours", "unmet_core_hours"]
    expected = {
        "upstream": (0, 0, 0, 1, 0, 0, 3.742),
        "cap-allocatable": (0, 1, 1, 0, 3540, 3 * 59 / 60, 3.742),
        "cap-daemonsets": (0, 1, 0, 0, 3540, 2.5 * 59 / 60, 3.742),
        "fit-available": (1, 0, 0, 0, 0, 0, 3.742 - 1.5 * 59 / 60),
        "skip-infeasible": (0, 0, 0, 0, 0, 0, 3.742),
    }

    in_place = "--set", "updateMode=InPlace", "--set", "min-replicas=1"
    rows = swept(cluster, "resizePolicy", expected, *in_place)

    for policy, wanted in expected.items():
        assert figures(rows[policy], *names) == approx(wanted), policy
        assert rows[policy]["pods_evicted"] == 0
    assert rows["skip-infeasible"]["resizes_attempted"] == 0

    row = replay(cluster, "updateMode=InPlaceOrRecreate", "min-replicas=1")
    assert figures(row, "fallback_evictions", "pods_pending_at_end") == (1, 1)


def test_a_boost_lasts_until_the_round_after_ready_plus_its_duration(cluster):
    cluster.node("big", "XL")
    add(cluster, "web", 1, 0.5, 1)
    add(cluster, "web", 1, 0.5, 1, start=10 * MINUTE)
    boost = "startupBoost.factor=3", "startupBoost.durationSeconds=120"

    # Bound at 12:10, Ready 10 s later, and so unboosted at 12:13.
    off = replay(cluster, *boost)
    assert figures(off, "boosted_core_hours", "added_core_hours") == approx((0.05, 0.05))
    assert any("not the 1 pod already on a node" in line for line in off["assumptions"])
    stuck = replay(cluster, *boost, "updateMode=Initial", "startupBoost.failureRate=1")
    assert figures(stuck, "pods_left_boosted", "pods_evicted") == (1, 0)
    assert stuck["boosted_core_hours"] == approx(2 * 1.168 * 50 / 60)


def test_vpa_objects_rule_their_own_workloads_and_the_baseline(cluster):
    cluster.node("big", 64)
    for name in ("evicted", "resized", "off", "capped", "guarded", "only-down", "no-object"):
        add(cluster, name, 2, 0.5, 1, labels={"app": name})
    add(cluster, "lone", 1, 0.5, 1)
    add(cluster, "boosted", 1, 0.5, start=10 * MINUTE)
    down = {"resources": ["cpu"], "changeRequirement": "TargetLowerThanRequests"}
    boost = {"cpu": {"type": "Quantity", "quantity": "2", "durationSeconds": 120}}
    cluster.add(
        vpa_object("evicted", "Auto"),
        vpa_object("resized", "InPlaceOrRecreate"),
        vpa_object("off", "Off"),
        vpa_object("capped", "Recreate", {"containerName": "*", "maxAllowed": {"cpu": "500m"}}),
        vpa_object("guarded", "Recreate"),
        pdb("guarded", "guarded", minAvailable=2),
        vpa_object("only-down", "Recreate", update={"evictionRequirements": [down]}),
        vpa_object("lone", "Recreate", update={"minReplicas": 1}),
        vpa_object("boosted", "Off", startupBoost=boost),
    )

    assert replay(cluster)["is_baseline"]

    assert by_workload(cluster, "vpa_evictions") == {"evicted": 2, "lone": 1}
    assert by_workload(cluster, "resizes_applied") == {"resized": 2, "boosted": 1}
    assert by_workload(cluster, "boosted_core_hours") == {"boosted": approx(2 * 3 / 60)}


def test_a_malformed_vpa_object_is_named(cluster):
    cluster.node("big", "XL")
    add(cluster, "web", 1, 0.5)
    cluster.add(vpa_object("web", "Off", startupBoost={"cpu": {"type": "Factor", "factor": 1.5}}))

    said = cluster.run("replay", "--autoscaler", "none", code=2).stderr

    assert "VerticalPodAutoscaler shop/web is malformed: factor is 1.5" in said


def test_limit_ranges_limits_and_parts_of_a_pod_that_vpa_leaves_alone(cluster):
    cluster.node("big", 64)
    add(cluster, "ranged", 2, 0.5, 1, namespace="ranged")
    add(cluster, "pair", 2, 1, 1, containers=["app", "proxy"])
    add(cluster, "overhead", 2, 0.75, 1)
    # Its limit follows its request from 1000Mi down to 250Mi, and at 12:30 it needs 400Mi.
    spike = {"memory": lambda second: MIB * (400 if second == 1800 else 100)}
    add(cluster, "killed", 2, 0.5, 1, memory_request_bytes=1000 * MIB, **spike)
    killed = workload("Deployment", "killed")
    resources = {"requests": {"cpu": "500m"}, "limits": {"memory": "1000Mi"}}
    killed["spec"]["template"]["spec"]["containers"][0]["resources"] = resources
    limits = [{"type": "Container", "min": {"cpu": "2"}}]
    metadata = {"name": "least", "namespace": "ranged"}
    cluster.add(
        killed,
        {
            "apiVersion": "v1",
            "kind": "LimitRange",
            "metadata": metadata,
            "spec": {"limits": limits},
        },
    )
    cluster.tables["containers"] = [
        {"namespace": "shop", "pod": pod["pod"], "container": "app", "start_time": at(-HOUR)}
        | {"cpu_request_cores": 0.5, "memory_request_bytes": FLOOR}
        for pod in cluster.tables["pods"]
        if pod["workload"] == "overhead"
    ]

    row = replay(cluster, "updateMode=InPlace")

    more_cores = (2 - 0.5) + (2 * 1.168 - 1) + (1.168 - 0.5) + (1.168 - 0.5)
    assert row["added_core_hours"] == approx(2 * more_cores * 59 / 60)
    assert by_workload(cluster, "likely_oom_kills") == {"killed": 2}
    assert any("In 1 workload (shop/pair), the containers'" in line for line in row["assumptions"])


def test_a_quick_oom_kill_of_history_evicts_a_pod_that_is_within_its_bounds(cluster):
    cluster.node("big", "XL")
    for name, start in (("quick", -5 * MINUTE), ("slow", -HOUR)):
        add(cluster, name, 1, 1.3, 1, memory_request_bytes=400 * MIB)
        add(cluster, name, 1, 1.3, 1, memory_request_bytes=400 * MIB, start=start)
    cluster.tables["ooms"] = [
        {"timestamp": at(90), "namespace": "shop", "pod": pod["pod"], "container": "app"}
        | {"memory_request_bytes": 400 * MIB}
        for pod in cluster.tables["pods"][1::2]
    ]

    replay(cluster, "updateMode=Recreate", "recommendation-lower-bound-memory-percentile=0.1")

    assert by_workload(cluster, "vpa_evictions") == {"quick": 1}


def scaled_at_half(cluster, **more):
    """Four replicas of two cores use one each."""
    cluster.node("big", 64)
    metric = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 20}
    cluster.add(
        {
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": "web", "namespace": "shop"},
            "spec": spec | {"metrics": [{"type": "Resource", "resource": metric}], **more},
        }
    )


def test_an_hpa_answers_a_smaller_request_and_one_with_unknown_metrics_gets_none(cluster):
    scaled_at_half(cluster, behavior={"scaleDown": {"stabilizationWindowSeconds": 3600}})
    add(cluster, "web", 4, 2, 1)
    add(cluster, "blind", 2, 2, 1)
    cluster.store()
    with duckdb.connect("hindsight.duckdb") as connection:  # As kube-state-metrics may leave it.
        connection.execute(
            "INSERT INTO hpas (cluster, namespace, hpa, start_time, end_time) "
            "VALUES ('default', 'shop', 'blind', ?, ?)",
            [at(0), at(HOUR)],
        )

    row = replay(cluster, "requests=right-sized")

    # Four cores at half of 1168m take seven pods, which request more than the four did.
    assert row["rollout_replacements"] == 4
    assert row["hpa_added_pod_hours"] == approx(3, abs=0.1)
    assert row["added_core_hours"] == approx(7 * 1.168 - 8, abs=0.15)
    assert "metrics are unknown for 1 workload (shop/blind)" in cluster.said
    assert "(shop/web) have a `behavior` of their own" in " ".join(cluster.said.split())


def test_a_rollout_sets_the_advice_and_nothing_else_and_moves_the_target_of_the_hpa(cluster):
    scaled_at_half(cluster)
    add(cluster, "web", 4, 2, 1, start=-96 * HOUR)
    add(cluster, "meshed", 1, 4, 0.5, start=-96 * HOUR, containers=["app", "proxy"])
    cluster.tables["pods"][-1]["memory_request_bytes"] = 2 * FLOOR
    cluster.tables["containers"] = [
        {"namespace": "shop", "pod": "pod-5", "container": name, "role": role}
        | {"start_time": at(-96 * HOUR), "cpu_request_cores": 2, "memory_request_bytes": FLOOR}
        for name, role in (("app", "app"), ("proxy", "sidecar"))
    ]
    add(cluster, "young", 1, 2, 0.5)
    cluster.tables["usage"] = [
        row | {"cpu_request_cores": 2, "memory_request_bytes": FLOOR}
        for row in cluster.tables["usage"]
        if row["timestamp"].endswith("0:00+00:00")
    ]
    cluster.run("backtest", start=-96 * HOUR)
    advised = dict(
        cluster.hindsight.query(
            "SELECT workload || '/' || container, cpu_request_cores FROM advice"
        )
    )

    row = replay(cluster, "requests=right-sized")

    assert advised.pop("young/app") is None
    assert len(advised) == 3
    assert max(advised.values()) < 1.9
    assert figures(row, "rollout_replacements", "hpa_added_pod_hours") == (5, 0)
    advised_cores = 3 * advised["web/app"] + sum(advised.values())
    assert row["added_core_hours"] == approx(advised_cores - 6 * 2, rel=0.01)


def test_without_any_usage_all_requests_stay_and_that_is_said(cluster):
    cluster.node("big", "XL", 1, 1)

    row = replay(cluster, "updateMode=Recreate", "requests=right-sized")

    assert figures(row, "pods_evicted", "cpu_above_request_hours") == (0, None)
    assert "no usage for any of the 2 workloads" in cluster.said
