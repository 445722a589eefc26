"""Equal to the real VPA 1.7.1, to the last millicore and byte."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from hindsight.analysis.units import parse_instant, to_micros
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs.recommend.feeding import feed_history
from hindsight.jobs.recommend.findings import findings, gather_facts
from hindsight.jobs.recommend.moment import Moment
from hindsight.jobs.recommend.objects import read_objects
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse
from support.outside import shared
from support.reference_vpa import CONFORMANCE
from support.vpa_cases import figures, import_case, import_objects

CASES = sorted(path.parent.name for path in CONFORMANCE.glob("*/expected.csv"))
WITH_CHECKPOINTS = ["diurnal-8d", "rollouts"]


def expected(case, name="expected.csv"):
    return figures((CONFORMANCE / case / name).read_text())


def printed(hindsight, *flags):
    return figures(hindsight("recommend", *flags, "--format", "csv").stdout)


@pytest.mark.parametrize("case", CASES)
def test_recommendations_are_those_of_vpa(hindsight, case):
    assert printed(hindsight, *import_case(hindsight, case)) == expected(case)


def test_at_gives_each_hour_of_the_timeline(hindsight):
    import_case(hindsight, "memory-windows")
    header, *lines = (CONFORMANCE / "memory-windows/timeline.csv").read_text().splitlines()
    hours = defaultdict(lambda: [header])
    for line in lines:
        hours[line.split(",")[0]].append(line)
    assert len(hours) == 74
    wanted = {hour: figures("\n".join(rows)) for hour, rows in hours.items()}
    for hour in list(wanted)[::24]:
        assert printed(hindsight, "--at", hour) == wanted[hour]

    with open_warehouse(DatabaseSettings(), "read") as warehouse:  # Quicker, for all the hours.
        objects = read_objects(warehouse, with_checkpoints=False)
        for hour in wanted:
            moment = Moment(0, to_micros(parse_instant(hour)), chosen=True)
            fed = feed_history(warehouse, RecommenderFlags(), RecommendSettings(), objects, moment)
            assert wanted[hour] == {
                (*f.facts.container.workload, f.facts.container.name, f.resource): (
                    f.lower.value,
                    f.target.value,
                    f.target.uncapped,
                    f.upper.value,
                )
                for f in findings(fed, gather_facts(fed))
            }


def statuses(path):
    return {
        (item["metadata"]["namespace"], item["metadata"]["name"], *item["spec"].values()): item[
            "status"
        ]
        for item in json.loads(Path(path).read_text())["items"]
    }


@pytest.mark.parametrize("case", WITH_CHECKPOINTS)
def test_written_checkpoints_are_those_of_vpa_and_their_samples_do_not_count_twice(hindsight, case):
    import_case(hindsight, case)
    hindsight("recommend", "--write-checkpoints", "ours.json")

    theirs = statuses(CONFORMANCE / case / "checkpoint.json")
    for status in theirs.values():
        for name in ("cpuHistogram", "memoryHistogram"):
            status[name]["totalWeight"] = pytest.approx(status[name]["totalWeight"], rel=1e-9)
    assert statuses("ours.json") == theirs

    hindsight("import", "manifests", "ours.json")
    assert printed(hindsight) == expected(case, "expected_from_checkpoint.csv")
    assert printed(hindsight, "--ignore-checkpoints") == expected(case)


@pytest.mark.parametrize("case", WITH_CHECKPOINTS)
def test_checkpoints_alone_give_recommendations(hindsight, case):
    hindsight("import", "manifests", CONFORMANCE / case / "checkpoint.json")
    result = hindsight("recommend", "--format", "csv")

    wanted = expected(case, "expected_from_checkpoint.csv")
    assert figures(result.stdout) == {(key[0], "Unknown", *key[2:]): v for key, v in wanted.items()}
    assert "with kind Unknown" in result.stderr


def test_published_checkpoints_give_their_published_targets(hindsight):
    entries = json.loads(shared("data/vpa/checkpoints-with-recommendations.json").read_text())
    checkpoints = [
        {
            "apiVersion": "autoscaling.k8s.io/v1",
            "kind": "VerticalPodAutoscalerCheckpoint",
            "metadata": {"name": f"{number}-app", "namespace": "published"},
            "spec": {"vpaObjectName": str(number), "containerName": "app"},
            "status": entry["checkpoint"],
        }
        for number, entry in enumerate(entries)
    ]
    import_objects(hindsight, *checkpoints)
    targets = {(int(k[2]), k[4]): values[2] for k, values in printed(hindsight).items()}

    published = {
        (number, resource): entry["recommendation"]["uncappedTarget"][resource]
        for number, entry in enumerate(entries)
        for resource, verdict in entry["check"].items()
        if verdict == "matches"
    }
    assert len(published) == 13
    assert {key: targets[key] for key in published} == {
        key: int(text.removesuffix("m")) for key, text in published.items()
    }
