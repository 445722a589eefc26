"""The built-in rates and the providers' formulas, against published figures."""

import csv

import pytest
from pytest import approx

from hindsight.analysis.capacity.allocatable import Allocatable, estimate_allocatable
from hindsight.analysis.capacity.instance_types import Offering, architecture_of, provider_of
from hindsight.analysis.capacity.rates import built_in_offerings
from hindsight.analysis.units import GIB, MIB
from support.outside import shared


@pytest.fixture(scope="module")
def published():
    files = sorted(shared("data/prices").glob("*.csv"))
    rows = (row for file in files for row in csv.DictReader(file.read_text().splitlines()))
    return {row["instance_type"]: row for row in rows}


def test_every_built_in_type_has_its_real_size_and_a_price_within_five_percent(published):
    for name, offering in built_in_offerings().items():
        row = published[name]
        assert offering.price_per_hour == approx(float(row["usd_per_hour"]), rel=0.05), name
        assert offering.cpu_cores == float(row["vcpu"]), name
        assert offering.memory_bytes / GIB == approx(float(row["memory_gib"]), rel=0.001), name
        assert offering.gpus == float(row["gpus"] or 0), name
    assert {"m6i.xlarge", "e2-standard-4", "Standard_D4s_v5"} <= set(built_in_offerings())


def test_a_name_gives_its_cloud(published):
    assert [name for name, row in published.items() if provider_of(name) != row["cloud"]] == []
    assert provider_of("rack-a") is None


def test_a_name_gives_its_architecture():
    arm = ["a1.large", "c7gn.large", "g5g.xlarge", "t2a-standard-4", "Standard_D4pds_v5"]
    intel = ["g4dn.xlarge", "m6a.large", "n2d-standard-4", "Standard_D4as_v5"]
    assert {architecture_of(name) for name in arm} == {"arm64"}
    assert {architecture_of(name) for name in intel} == {"amd64"}


def test_the_formula_for_aws_gives_karpenters_figures(published):
    for name, offering in built_in_offerings().items():
        if (row := published[name])["cloud"] == "aws":
            given = Offering(
                name, offering.cpu_cores, offering.memory_bytes, 0, max_pods=int(row["max_pods"])
            )
            found = estimate_allocatable("aws", given)
            assert found.millicores == round(float(row["allocatable_cpu_cores"]) * 1000), name
            assert found.memory_bytes / MIB == approx(int(row["allocatable_memory_mib"]), abs=1), (
                name
            )


@pytest.mark.parametrize(
    ("name", "millicores", "mib", "pods"),
    [
        ("m5.xlarge", 3920, 14162, 58),
        # 410 is the 2.5% left to the kernel, and 100 the eviction threshold.
        ("n2-standard-4", 3920, 16384 - 2662 - 100 - 410, 110),
        ("Standard_D4s_v5", 3860, 16384 - 2250 - 100 - 410, 110),
    ],
)
def test_four_cores_and_sixteen_gib_on_each_cloud(name, millicores, mib, pods):
    found = estimate_allocatable(provider_of(name), built_in_offerings()[name])
    assert found == Allocatable(millicores, mib * MIB, pods)
