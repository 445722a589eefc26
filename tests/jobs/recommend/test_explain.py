import re
from datetime import datetime, timedelta

import pytest

from hindsight.analysis.units import format_amount
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs.recommend.explain import explain_workloads
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.settings import DatabaseSettings, WindowSettings
from hindsight.jobs.warehouse.database import open_warehouse
from hindsight.jobs.warehouse.runs import recorded_run
from hindsight.jobs.warehouse.windows import analysis_window
from support.vpa_cases import (
    MIB,
    at,
    figures,
    import_case,
    import_objects,
    import_usage,
    recommended,
    usage,
    vpa,
)


def test_the_unexplained_target_of_issue_4862_is_traced_to_its_two_peaks(hindsight):
    flags = import_case(hindsight, "issue-4862")
    hindsight("recommend", *flags)
    before = hindsight.query("FROM recommendations")

    text = hindsight("explain", "argocd/argocd-repo-server", *flags).stdout

    for words in (
        "1394606080 bytes (1.3Gi): pod argocd-repo-server-6fcc65b49f-nm484 at 2022-05-05 15:50 UTC",
        "1247805440 bytes (1.16Gi): pod argocd-repo-server-6fcc65b49f-6xr7m at 2022-05-06 00:45:05",
        "no running pod used more than 122Mi",
        "bucket 42",
        "15% margin: 1429933386 + 214490007 = 1644423393",
        "1 + 1/0.9383 = 2.0658: 3397068568",
        "Raised to the floor, 15m",
        # Both pods open their third window at 10:40. The old peaks then weigh 1/7, and a day
        # later 1/15, of the whole: the higher one is under a tenth at once, and both a day later.
        "will come down to 1.37Gi by 2022-05-07 11:00 UTC",
        "settle at 156Mi by 2022-05-08 11:00 UTC",
    ):
        assert words in text
    hindsight("explain", "argocd/Deployment/argocd-repo-server", "--target-cpu-percentile=1")
    assert hindsight.query("FROM recommendations") == before


def test_an_oom_kill_is_named_with_its_bump(hindsight):
    import_usage(hindsight, usage(range(10)))
    header = "timestamp,namespace,pod,container,memory_request_bytes"
    hindsight.load("ooms", f"{header}\n{at(5)},shop,web-aaa-1,app,{1024 * MIB}")
    text = hindsight("explain", "shop/web").stdout
    assert "because pod web-aaa-1 was OOM-killed at 2026-01-01 00:05 UTC" in text
    assert re.search(r"1288490188 bytes .* counts as 1Gi .* × 1\.2", text)
    assert "(peak 500Mi, and OOM kills), the target will not come down" in text

    import_usage(hindsight, usage(range(10, 90)))
    later = hindsight("explain", "shop/web").stdout
    assert "and no more OOM kills), the target will come down to 600Mi" in later


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_the_target_comes_down_when_the_outlook_says(hindsight, resource):
    def steady_after_a_bad_start(minutes):
        return usage(
            minutes, lambda m: 2 if m < 600 else 0.1, lambda m: (3000 if m < 600 else 500) * MIB
        )

    import_usage(hindsight, steady_after_a_bad_start(range(0, 1200, 5)))
    section = hindsight("explain", "shop/web").stdout.split(f"Container app: {resource}")[1]
    promised, when = re.search(r"come down to (\S+) by (\S+ \S+) UTC", section).groups()
    before = recommended(hindsight)["app", resource]["target"]

    import_usage(hindsight, steady_after_a_bad_start(range(1200, 6 * 1440, 5)))
    hour_before = datetime.fromisoformat(when) - timedelta(minutes=65)
    assert recommended(hindsight, "--at", hour_before)["app", resource]["target"] == before
    assert (
        format_amount(resource, recommended(hindsight, "--at", when)["app", resource]["target"])
        == promised
    )


def test_caps_sparse_samples_and_containers_left_out_are_put_into_words(hindsight):
    import_usage(
        hindsight, *(usage(range(0, 3000, 15), container=name) for name in ("app", "proxy"))
    )
    capped = {"containerName": "app", "maxAllowed": {"cpu": "50m"}, "controlledResources": ["cpu"]}
    import_objects(hindsight, vpa(capped, {"containerName": "proxy", "mode": "Off"}))
    text = hindsight("explain", "shop/web").stdout
    for words in (
        "Cut to the cap, 50m (its policy's maxAllowed)",
        "15 minutes apart, where VPA expects one a minute, and that widens the bounds",
        "controlledResources",
        "mode Off",
    ):
        assert words in text
    assert "widens" not in hindsight("explain", "shop/web", "--hold-samples").stdout


def test_a_workload_that_ended_is_explained_until_it_is_forgotten(hindsight):
    import_usage(hindsight, usage(range(10)), usage([9 * 1440], pod="db-aaa-1", workload="db"))
    ended = hindsight("explain", "shop/web", "--at", at(1440)).stdout
    assert "VPA forgets the container at 2026-01-09 01:00 UTC" in ended
    assert "Give --at a time in that span" in hindsight.error("explain", "shop/web")


def test_a_wrong_or_ambiguous_name_gets_the_nearest(hindsight):
    twin = [line.replace("Deployment", "StatefulSet") for line in usage([0], pod="web-0")]
    import_usage(hindsight, usage([0]), twin, usage([0], pod="checkout-a-1", workload="checkout"))
    assert "Did you mean shop/checkout?" in hindsight.error("explain", "shop/chekout")
    assert "Did you mean shop/checkout?" in hindsight.error("explain", "checkout")
    assert "shop/Deployment/web or shop/StatefulSet/web" in hindsight.error("explain", "shop/web")
    assert "pod web-0" in hindsight("explain", "shop/statefulset/web").stdout


@pytest.mark.parametrize(
    "case", ["policies", "zero-and-single-sample", "oom", "garbage-collection"]
)
def test_every_stored_explanation_arrives_at_its_recommendation(hindsight, case):
    import_case(hindsight, case)
    wanted = figures(hindsight("recommend", "--format", "csv").stdout)
    with open_warehouse(DatabaseSettings(), "update") as warehouse:
        window = analysis_window(warehouse, WindowSettings())
        with recorded_run(warehouse, "run", window, {}) as run:
            explain_workloads(
                run, RecommenderFlags(), RecommendSettings(), [key[:3] for key in wanted]
            )

    texts = {
        row[:5]: row[5] for row in hindsight.query("SELECT * EXCLUDE (cluster) FROM explanations")
    }
    assert texts.keys() == wanted.keys()
    for key, (lower, target, _, upper) in wanted.items():
        for title, value in (("Lower bound", lower), ("Target", target), ("Upper bound", upper)):
            assert re.search(rf"^{title}: {value}(m| bytes)", texts[key], re.MULTILINE)
