"""Expected figures: 100m lies in the bucket that ends at 110m, which is 126m with the margin; 500Mi
in the one that ends at 546691264, which is 628694953; 2Gi gives 2539377048; 1 core gives 1168m."""

import json
from pathlib import Path

import duckdb
import pytest

from support.vpa_cases import MIB, at, import_objects, import_usage, recommended, usage, vpa

CPU, MEMORY = ("app", "cpu"), ("app", "memory")
REQUESTS = "cpu_request_cores,memory_request_bytes"
PODS = f"namespace,workload_kind,workload,pod,uid,owner,start_time,end_time,{REQUESTS}"
CONTAINERS = f"namespace,pod,container,role,start_time,{REQUESTS},memory_limit_bytes"
OOMS = "timestamp,namespace,pod,container,memory_request_bytes"


def test_a_row_carries_its_request_confidence_coverage_and_reason(hindsight):
    minutes = [minute for minute in range(1440) if not 120 <= minute < 480]
    import_usage(hindsight, usage(minutes), usage(minutes, pod="web-aaa-2"))
    hindsight.load("containers", f"{CONTAINERS}\nshop,web-aaa-1,app,app,{at(1)},0.25,{2**30},")

    row = recommended(hindsight)[CPU]

    assert (row["target"], row["current_request"], row["unit"]) == (126, 250, "millicores")
    assert (row["reason"], row["replicas"], row["samples"], row["team"]) == (
        "usage",
        2,
        2160,
        "shop",
    )
    assert (row["confidence"], row["low_confidence"], row["coverage"]) == (1439 / 1440, True, 0.75)
    assert row["last_seen"] == "2026-01-01T23:59:00Z"
    assert "only 75%" in row["note"]
    assert hindsight.value("SELECT count(*) FROM history.recommendations") == 2


def test_the_table_marks_a_young_workloads_upper_bound(hindsight):
    import_usage(hindsight, usage([0]))
    assert recommended(hindsight)[MEMORY]["upper_bound"] == 10**14
    lines = hindsight("recommend").stdout.splitlines()
    assert lines[3].split()[:8] == [
        "shop/web",
        "app",
        "memory",
        "1",
        "-",
        "600Mi",
        "250Mi",
        "90.9Ti?",
    ]
    assert any(line.startswith("A request of - is unset") for line in lines)


def test_a_resource_without_samples_gets_the_floor_and_a_warning(hindsight):
    import_usage(hindsight, usage(range(0, 12 * 1440, 720), cpu=""))
    result = hindsight("recommend", "--format", "json")
    cpu, memory = json.loads(result.stdout)
    assert (cpu["target"], cpu["reason"], cpu["coverage"]) == (25, "no-samples", 0)
    assert (memory["target"], memory["reason"]) == (628694953, "usage")
    assert "no CPU samples for 1 container (shop/web/app)" in result.stderr


def test_a_window_that_opens_at_zero_is_kept_as_in_vpa_but_pointed_out(hindsight):
    import_usage(hindsight, usage(range(5), memory=lambda minute: minute and 2048 * MIB))
    row = recommended(hindsight)[MEMORY]
    assert row["target"] == 250 * MIB
    assert "VPA ignores its later peak of 2Gi" in row["note"]


def test_init_containers_and_sidecars_get_nothing_but_an_unsampled_one_shares_the_floor(hindsight):
    import_usage(
        hindsight, *(usage(range(3), 0, container=name) for name in ("app", "mesh", "setup"))
    )
    roles = {"app": "app", "mesh": "sidecar", "setup": "init", "unscraped": "app"}
    rows = [f"shop,web-aaa-1,{name},{role},{at(0)},,," for name, role in roles.items()]
    hindsight.load("containers", "\n".join([CONTAINERS, *rows]))
    found = recommended(hindsight)
    assert set(found) == {CPU, MEMORY}
    assert (found[CPU]["target"], found[CPU]["reason"]) == (12, "floor")
    assert "shop/web/unscraped" in hindsight("recommend").stderr


def test_a_pod_killed_before_its_first_sample_counts_for_its_workload(hindsight):
    import_usage(hindsight, usage(range(10)))
    hindsight.load("ooms", f"{OOMS}\n{at(5)},shop,web-aaa-2,app,{int(2048 * MIB / 1.2)}")
    row = recommended(hindsight)[MEMORY]
    assert (row["target"], row["reason"], row["oom_kills"]) == (2539377048, "oom", 1)


def test_a_pod_that_was_only_killed_goes_within_the_hour_but_a_lone_scrape_stays(hindsight):
    import_usage(hindsight, usage(range(90)), usage([5], "", 1024 * MIB, pod="web-bbb-1"))
    hindsight.load("ooms", f"{OOMS}\n{at(5)},shop,web-ccc-1,app,{int(2048 * MIB / 1.2)}")
    ended = [
        f"shop,Deployment,web,web-{s}-1,{s},web-{s},{at(4)},{at(6)},0,0" for s in ("bbb", "ccc")
    ]
    hindsight.load("pods", "\n".join([PODS, *ended]))
    assert recommended(hindsight, "--at", at(59))[MEMORY]["target"] == 2539377048
    assert recommended(hindsight, "--at", at(60))[MEMORY]["target"] == 1238659775


def test_a_target_within_the_limit_that_killed_the_container_says_not_to_shrink(hindsight):
    import_usage(hindsight, usage(range(10), memory=10 * MIB))
    hindsight.load("containers", f"{CONTAINERS}\nshop,web-aaa-1,app,app,{at(0)},,,{512 * MIB}")
    hindsight.load("ooms", f"{OOMS}\n{at(5)},shop,web-aaa-1,app,0")
    assert "limit of 512Mi. Do not shrink it." in recommended(hindsight)[MEMORY]["note"]
    assert "too low to trust for 1 container" in hindsight("recommend").stderr


@pytest.mark.parametrize(
    ("uid", "back_at", "lower_bucket_end"),
    [("b", 20, 546691264), ("a", 20, 2208153955), ("b", 10, 2208153955)],
)
def test_only_a_pod_that_was_gone_and_has_another_uid_opens_a_new_window(
    hindsight, uid, back_at, lower_bucket_end
):
    import_usage(hindsight, usage(range(10), memory=2048 * MIB), usage(range(20, 30)))
    stretches = [("a", 0, 10), (uid, back_at, 30)]
    rows = [
        f"shop,Deployment,web,web-aaa-1,{u},web-aaa,{at(s)},{at(e)},0,0" for u, s, e in stretches
    ]
    hindsight.load("pods", "\n".join([PODS, *rows]))
    flags = ["--target-memory-percentile=0.5", "--recommendation-margin-fraction=0"]
    assert recommended(hindsight, *flags)[MEMORY]["target"] == lower_bucket_end


def test_a_known_owner_decides_what_is_forgotten_together(hindsight):
    import_usage(hindsight, usage([0, 1]), usage([9 * 1440, 9 * 1440 + 1], pod="web-aaa-2"))
    assert recommended(hindsight)[CPU]["samples"] == 2  # The one set was forgotten in between.
    import_usage(hindsight, usage([5 * 1440], pod="web-aaa-2"))
    assert recommended(hindsight)[CPU]["samples"] == 5
    hindsight.load("pods", f"{PODS}\nshop,Deployment,web,web-aaa-1,a,older,{at(0)},{at(2)},0,0")
    assert recommended(hindsight)[CPU]["samples"] == 3


def test_at_includes_its_instant_and_end_does_not(hindsight):
    import_usage(
        hindsight, usage(range(10), memory=lambda minute: (2048 if minute == 5 else 500) * MIB)
    )
    assert recommended(hindsight, "--at", at(5))[MEMORY]["target"] == 2539377048
    assert recommended(hindsight, "--end", at(5))[MEMORY]["target"] == 628694953
    assert recommended(hindsight, "--start", at(6))[MEMORY]["target"] == 628694953
    assert recommended(hindsight, "--at", at(9), "--since", "3m")[MEMORY]["samples"] == 3
    assert recommended(hindsight, "--at", at(1440))[CPU]["replicas"] == 0
    late = hindsight("recommend", "--at", at(9 * 1440), "--format", "json")
    assert json.loads(late.stdout) == []
    assert "forgotten" in late.stderr
    assert "misses the stored history" in hindsight.error("recommend", "--at", at(-1))
    assert recommended(hindsight, "--at", at(5), "--end", at(9))["app", "cpu"]["samples"] == 6
    assert "earlier than --end" in hindsight.error("recommend", "--at", at(9), "--end", at(9))


def test_held_samples_equal_a_row_for_every_minute(hindsight):
    def level(minute):
        return 0.1 + minute // 15 % 7

    def with_gap(minutes):
        return [minute for minute in minutes if not 600 <= minute < 900]

    sparse, dense = with_gap(range(7, 3007, 15)), [7 + m for m in range(3000) if not 600 <= m < 900]
    import_usage(
        hindsight,
        usage(sparse, lambda minute: level(minute - 7), container="sparse"),
        usage(dense, lambda minute: level(minute - 7), container="dense"),
    )
    assert "--hold-samples" in hindsight("recommend").stderr
    assert recommended(hindsight)["sparse", "cpu"]["confidence"] == 180 / 1440
    held = recommended(hindsight, "--hold-samples")
    for resource in ("cpu", "memory"):
        assert held["sparse", resource] | {"container": "dense"} == held["dense", resource]


def test_a_policy_caps_and_the_live_status_is_shown_beside_ours(hindsight):
    import_usage(hindsight, usage(range(3)), usage(range(3), container="proxy"))
    live = {
        "containerName": "app",
        "target": {"cpu": "1500m", "memory": "1Gi"},
        "upperBound": {"cpu": 2},
    }
    policy = {
        "containerName": "app",
        "minAllowed": {"cpu": "200m"},
        "maxAllowed": {"memory": "300Mi"},
    }
    status = {"recommendation": {"containerRecommendations": [live]}}
    import_objects(hindsight, vpa(policy, {"containerName": "*", "mode": "Off"}, status=status))

    found = recommended(hindsight)

    assert {
        key: (row["target"], row["reason"], row["live_target"]) for key, row in found.items()
    } == {
        CPU: (200, "min-allowed", 1500),
        MEMORY: (300 * MIB, "max-allowed", 2**30),
    }
    assert (found[CPU]["live_lower_bound"], found[CPU]["live_upper_bound"]) == (None, 2000)
    assert "live target" in hindsight("recommend").stdout
    assert recommended(hindsight, "--at", at(1))[CPU]["live_target"] is None


def test_exported_live_recommendations_are_those_of_the_moment(hindsight):
    import_usage(hindsight, usage(range(60)))
    with duckdb.connect("hindsight.duckdb") as connection:
        connection.executemany(
            "INSERT INTO live_recommendations "
            "VALUES ('default', 'shop', 'Deployment', 'web', 'app', 'cpu', ?, ?, 1, ?, 999)",
            [(at(10), at(30), 300), (at(30), at(60), 400)],
        )
    shown = [
        recommended(hindsight, "--at", at(minute))[CPU]["live_target"] for minute in (5, 29, 30)
    ]
    assert shown == [None, 300, 400]


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"containerName": "app", "oomBumpUpRatio": "-2"}, "negative"),
        ({"containerName": "app", "memoryAggregationIntervalSeconds": 0}, "from 1 up"),
        ({"containerName": "app", "minAllowed": {"cpu": "lots"}}, "in minAllowed, 'lots' is not"),
        ({"containerName": "app", "mode": "Never"}, "must be Auto or Off"),
        ({"containerName": "app", "controlledResources": ["gpu"]}, "only cpu and memory"),
        ({"mode": "Off"}, "no containerName"),
    ],
)
def test_a_malformed_policy_is_refused_by_name(hindsight, policy, cause):
    import_usage(hindsight, usage([0]))
    import_objects(hindsight, vpa())
    with duckdb.connect("hindsight.duckdb") as connection:  # Past the checks of `import`.
        connection.execute("UPDATE manifests SET manifest = ?", [json.dumps(vpa(policy))])
    message = hindsight.error("recommend")
    assert "shop/web-vpa" in message
    assert cause in message


def test_policies_that_do_not_apply_are_pointed_out(hindsight):
    import_usage(hindsight, usage([0]))
    gated = {"containerName": "*", "oomBumpUpRatio": "2"}
    import_objects(
        hindsight, vpa(gated), vpa(name="younger"), vpa(gated, name="typo", target="wbe")
    )
    warnings = hindsight("recommend").stderr
    for words in ("PerVPAConfig=true", "same workload: shop/younger", "shop/Deployment/wbe"):
        assert words in warnings


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--target-cpu-percentile=95", "from 0 to 1"),
        ("--memory-aggregation-interval=0s", "at least 1s"),
        ("--round-cpu-millicores=0", "from 1 to"),
        ("--container-recommendation-max-allowed-memory=big", "not a quantity"),
        ("--feature-gates=PerVpaConfig=true", "Did you mean PerVPAConfig?"),
        ("--feature-gates=PerVPAConfig", "PerVPAConfig=true or"),
    ],
)
def test_a_wrong_flag_names_its_cure(hindsight, flag, cause):
    assert cause in hindsight.error("recommend", flag)


def test_pods_without_usage_are_not_enough(hindsight):
    hindsight.load("pods", f"{PODS}\nshop,Deployment,web,web-aaa-1,a,web-aaa,{at(0)},{at(9)},0,0")
    assert "no usage samples" in hindsight.error("recommend")


def test_a_checkpoint_is_named_after_its_vpa_and_later_samples_add_to_it(hindsight):
    import_usage(hindsight, usage(range(0, 2880, 10), cpu=1))
    import_objects(hindsight, vpa())
    hindsight("recommend", "--at", at(1500), "--write-checkpoints", "saved.json")
    (saved,) = json.loads(Path("saved.json").read_text())["items"]
    assert (saved["metadata"]["name"], saved["spec"]["vpaObjectName"]) == ("web-vpa-app", "web-vpa")

    import_objects(hindsight, saved)
    row = recommended(hindsight)[CPU]
    assert (row["workload"], row["target"], row["reason"]) == ("web", 1168, "usage")
    assert (row["confidence"], row["samples"], row["coverage"]) == (288 / 1440, 137, 1)
    early = hindsight("recommend", "--at", at(100), "--format", "json")
    assert json.loads(early.stdout)[0]["confidence"] == 11 / 1440
    assert "after the time asked for" in early.stderr

    Path("hindsight.duckdb").unlink()
    import_objects(hindsight, saved, vpa())
    row = recommended(hindsight)[CPU]
    assert (row["workload_kind"], row["workload"], row["reason"]) == (
        "Deployment",
        "web",
        "checkpoint",
    )
    assert (row["replicas"], row["coverage"], row["last_seen"]) == (
        None,
        None,
        "2026-01-02T01:00:00Z",
    )
    assert "151 samples up to 2026-01-02 01:00 UTC" in hindsight("explain", "shop/web").stdout


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"version": "v2"}, "VPA reads only v3"),
        ({"cpuHistogram": {"bucketWeights": {"176": 1}}}, "from 0 to 175"),
        ({"cpuHistogram": {"totalWeight": -1}}, "totalWeight is -1"),
        ({"lastSampleStart": "2020-01-01T00:00:00Z"}, "earlier than its firstSampleStart"),
    ],
)
def test_a_checkpoint_that_vpa_would_refuse_is_left_out_with_a_warning(hindsight, damage, cause):
    import_usage(hindsight, usage(range(3)))
    hindsight("recommend", "--write-checkpoints", "saved.json")
    (saved,) = json.loads(Path("saved.json").read_text())["items"]
    import_objects(hindsight, saved | {"status": saved["status"] | damage})
    result = hindsight("recommend", "--format", "json")
    assert cause in result.stderr
    assert json.loads(result.stdout)[0]["samples"] == 3


@pytest.mark.parametrize("kind", ["Deployment", "Rollout"])
def test_a_new_revision_that_was_only_killed_counts_for_its_workload(hindsight, kind):
    lines = usage(range(10), pod="web-6fcc65b49f-nm484")
    import_usage(hindsight, [line.replace("Deployment", kind) for line in lines])
    header = "timestamp,namespace,pod,container,memory_request_bytes"
    hindsight.load("ooms", f"{header}\n{at(5)},shop,web-7d9f8b6c5d-x2k4q,app,{1024 * MIB}")
    rows = hindsight.rows("recommend")
    # 1Gi times 1.2 is in bucket 41, which ends at 1352317511; the margin adds 202847626.
    assert [(row["workload_kind"], row["target"]) for row in rows] == [
        (kind, 126),
        (kind, 1555165137),
    ]


def test_the_table_tells_workloads_of_one_name_apart(hindsight):
    twin = [line.replace("Deployment", "StatefulSet") for line in usage([0], pod="web-0")]
    import_usage(hindsight, usage([0]), twin, usage([0], pod="db-a-1", workload="db"))
    names = [line.split()[0] for line in hindsight("recommend").stdout.splitlines()[2:8:2]]
    assert names == ["shop/db", "shop/Deployment/web", "shop/StatefulSet/web"]


def test_a_switch_takes_any_of_gos_spellings(hindsight):
    import_usage(hindsight, usage([0]))
    for word in ("True", "0"):
        hindsight("recommend", f"--humanize-memory={word}")
    switched = hindsight.query("SELECT settings->>'humanize-memory' FROM runs ORDER BY run_id")
    assert switched == [("true",), ("false",)]
