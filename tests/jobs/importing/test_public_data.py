"""Real files give the totals that their README computed with another parser."""

import csv

import pytest
from pytest import approx

from support.imports import HEADER
from support.outside import shared

MEMORY = "SELECT count(*), sum(memory_bytes) FROM usage"
ALLOCATABLE = (
    "SELECT count(*), sum(cpu_allocatable_cores), sum(memory_allocatable_bytes) FROM nodes"
)
# Those that are bound to a node when history ends.
REQUESTS = """SELECT count(*), sum(cpu_request_cores), sum(memory_request_bytes) FROM pods
    WHERE node IS NOT NULL AND end_time IS NOT DISTINCT FROM (SELECT max(end_time) FROM nodes)"""


def files(folder, pattern="*"):
    return sorted(shared(f"data/{folder}").glob(pattern))


def test_bitbrains(hindsight):
    hindsight("import", "usage", *files("usage", "bitbrains-*"))
    assert hindsight.query("""SELECT count(*), count(DISTINCT workload), round(sum(cpu_cores), 3),
        round(100 * sum(cpu_cores) / sum(cpu_request_cores), 2),
        round(100 * sum(memory_bytes) / sum(memory_request_bytes), 2) FROM usage""") == [
        (2_146_748, 250, 844_771.747, 13.07, 5.34)
    ]


def test_google(hindsight):
    hindsight("import", "usage", *files("usage", "google-*"))
    assert hindsight.query("""SELECT count(*), count(DISTINCT workload), round(sum(cpu_cores), 3),
        max(cpu_cores), max(memory_bytes), count(cpu_request_cores) FROM usage""") == [
        (279_360, 97, 237_396.894, approx(3.32032), 10_963_632_218, 0)
    ]


def test_kruize_exports_give_the_parquet_that_was_made_from_them(hindsight):
    (parquet,) = files("usage", "kruize-*")
    figures = "SELECT {} FROM {} ORDER BY namespace, pod, timestamp"
    columns = f"{HEADER}, cpu_request_cores, memory_request_bytes"
    expected = None
    for db, given in (("a.db", [parquet]), ("b.db", files("prometheus/kruize-15d"))):
        hindsight("import", "usage", *given, "--db", db)
        expected = expected or hindsight.query(figures.format(columns, f"'{parquet}'"), db)
        assert hindsight.query(figures.format(columns, "usage"), db) == expected
    assert len(expected) == 17_519


def test_price_catalogues_import_as_they_are(hindsight):
    hindsight("import", "prices", *files("prices"))
    rows = [
        row for path in files("prices") for row in csv.DictReader(path.read_text().splitlines())
    ]
    assert len(rows) == 1345 + 516 + 1043
    assert set(hindsight.query("SELECT instance_type, cpu_cores, price_per_hour FROM prices")) == {
        (row["instance_type"], float(row["vcpu"]), float(row["usd_per_hour"])) for row in rows
    }
    assert hindsight.query(
        """SELECT memory_bytes, cpu_allocatable_cores, memory_allocatable_bytes, max_pods, gpus
        FROM prices WHERE instance_type = 'a1.large'"""
    ) == [(4 << 30, 1.93, 3055 << 20, 29, 0)]


# In 1.16 and 1.19 one Pending pod is bound, so its requests count beside those of the running.
@pytest.mark.parametrize(
    ("version", "memory", "requests", "allocatable"),
    [
        ("1.16", (15, 382_750_720), (15 + 1, 0.955, 387_973_120 + 5_000_000), (2, 4_029_632_512)),
        ("1.19", (17, 585_580_544), (18 + 1, 1.455, 340_544_320 + (50 << 20)), (5, 8_232_894_464)),
        ("1.23", (17, 411_250_688), (18, 1.155, 445_401_920), (5, 8_232_828_928)),
        ("1.28", (23, 536_428_544), (19, 1.395, 539_773_760), (6, 8_232_615_936)),
        ("1.31", (17, 505_085_952), (18, 1.355, 524_045_120), (10, 16_485_224_448)),
        ("1.35", (17, 523_374_592), (18, 1.355, 524_045_120), (14, 8_216_887_296)),
    ],
)
def test_minikube_scrapes(hindsight, version, memory, requests, allocatable):
    hindsight("import", "scrape", *files(f"scrapes/minikube-{version}", "*.prom.zst"))
    assert hindsight.query(MEMORY) == [memory]
    assert hindsight.query(REQUESTS) == [approx(requests, rel=1e-12)]
    assert hindsight.query(ALLOCATABLE) == [(1, *allocatable)]


def test_a_whole_folder_of_mixed_files_counts_everything_once(hindsight):
    result = hindsight("import", "scrape", *files("scrapes/minikube-1.31"))
    assert "/stats/summary, which is not read" in result.stderr
    assert hindsight.query(MEMORY) == [(17, 505_085_952)]
    assert hindsight.query(REQUESTS) == [approx((18, 1.355, 524_045_120), rel=1e-12)]


@pytest.mark.parametrize(
    ("folder", "memory"),
    [("cadvisor-only", (20, 817_483_776)), ("metrics-resource", (70, 582_410_240))],
)
def test_scrapes_of_kubelets(hindsight, folder, memory):
    hindsight("import", "usage", *files(f"scrapes/{folder}"))
    assert hindsight.query(MEMORY) == [memory]


def test_a_scrape_of_kube_state_metrics(hindsight):
    hindsight("import", "scrape", *files("scrapes/ksm-only"))
    assert hindsight.query(ALLOCATABLE) == [approx((3, 2.82, 8_296_009_728), rel=1e-12)]
    assert hindsight.query(REQUESTS) == [approx((27, 2.467, 1_666_777_088), rel=1e-12)]


def test_kubectl_get_is_recognised_under_the_names_of_tables(hindsight):
    hindsight("import", "pods", *files("scrapes/kubectl-kurl", "**/*.zst"))
    assert hindsight.query(ALLOCATABLE) == [(3, 12, 50_036_133_888)]
    assert hindsight.query(REQUESTS) == [approx((57, 6.72, 3_456_106_496), rel=1e-12)]


def test_kubectl_top(hindsight):
    hindsight("import", "usage", *files("scrapes/metrics-api", "*.txt"), "--at=2026-01-01")
    assert hindsight.query(MEMORY) == [(73, 9919 << 20)]
    assert hindsight.value("SELECT sum(cpu_cores) FROM usage") == approx(0.294)


def test_the_openshift_hour(hindsight):
    holds = [
        f"--holds={resource}{column}_{unit}={part}-{resource}"
        for resource, unit in (("cpu", "cores"), ("memory", "bytes"))
        for part in ("usage", "request", "limit", "capacity", "allocatable")
        for column in ["" if part == "usage" else f"_{part}"]
    ]
    result = hindsight(
        "import", "prometheus", *files("prometheus/openshift-1h", "*.json.zst"), *holds
    )
    assert "requests but no usage for 112 pods" in result.stderr
    assert hindsight.query(ALLOCATABLE) == [(5, 25.5, 109_738_110_976)]
    assert hindsight.query(REQUESTS)[0][1:] == (approx(27.903), 39_439_200_256)
    assert hindsight.query(
        """SELECT count(DISTINCT (namespace, pod)), sum(cpu_cores) / 60, sum(memory_bytes) / 60,
        sum(cpu_request_cores) / 60, sum(memory_request_bytes) / 60 FROM usage"""
    ) == [(141, approx(3.233243), 59_424_052_428.8, approx(11.103), 28_239_200_256)]


def test_the_ros2_hours(hindsight):
    holds = ["--holds=cpu_cores=container_cpu", "--holds=memory_bytes=container_memory"]
    hindsight("import", "prometheus", *files("prometheus/ros2-10h"), *holds)
    assert hindsight.query(
        "SELECT count(DISTINCT pod), count(cpu_cores), count(memory_bytes) FROM usage"
    ) == [(30, 13_851, 14_150)]
