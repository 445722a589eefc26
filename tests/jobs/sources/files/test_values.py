"""Numbers, times and names as people spell them."""

import math
import random
from datetime import UTC, datetime
from fractions import Fraction

import pytest

from support.imports import saved, stored, usage_of


def read(hindsight, column, values, *options):
    hindsight("import", "usage", saved(usage_of(column, values)), *options)
    return stored(hindsight, column)


@pytest.mark.parametrize(
    ("column", "cases", "options"),
    [
        (
            "cpu_cores",
            {"250m": 0.25, "1001m": 1.001, "5e-2": 0.05, "1500000n": 0.0015, " 2 cores": 2}
            | {"1.125": 1.125, "+.5": 0.5, "1e3m": 1}
            | dict.fromkeys(["", " ", "NaN", "n/a", "NULL", "-"]),
            [],
        ),
        (
            "memory_bytes",
            {"1.5Gi": 1610612736, "1300Mi": 1363148800, "1.1G": 1100000000, "512 MiB": 536870912}
            | {"0.1Gi": 107374183, "1288490188800m": 1288490189, "1.2E+09": 1200000000}
            | {"10.4": 10, "2k": 2000, "1,234,567": 1234567, "1,024Mi": 1 << 30, "1'000": 1000},
            [],
        ),
        ("cpu_cores", {"0,25": 0.25, "1,125": 1.125, "1,5E-03": 0.0015}, []),
        ("memory_bytes", {"1.234.567": 1234567, "1.024": 1024, "1\u202f024,0": 1024}, []),
        ("cpu_cores", {"1,125": 1.125, "1.024": 1024}, ["--decimal-mark=comma"]),
        ("cpu_cores", {"1,125": 1125, "1.024": 1.024}, ["--decimal-mark=point"]),
    ],
)
def test_numbers(hindsight, column, cases, options):
    assert read(hindsight, column, cases, *options) == list(cases.values())


@pytest.mark.parametrize(
    ("column", "scales", "rounded"),
    [
        ("cpu_cores", {"n": Fraction(1, 10**9), "m": Fraction(1, 1000)}, float),
        (
            "memory_bytes",
            {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "M": 10**6, "G": 10**9},
            math.ceil,
        ),
    ],
)
def test_quantities_are_exact(hindsight, column, scales, rounded):
    draw = random.Random(1)
    cases = [(f"{draw.randrange(10**6) / 100}", draw.choice(list(scales))) for _ in range(900)]
    assert read(hindsight, column, map("".join, cases)) == [
        rounded(Fraction(digits) * scales[suffix]) for digits, suffix in cases
    ]


SAME_INSTANT = [
    "2026-07-14T15:04:05Z",
    "2026-07-14 15:04:05",
    "2026-07-14t15:04:05z",
    "2026-07-14T20:34:05+05:30",
    "2026-07-14 11:04:05.000 -0400",
    "2026-07-14 15:04:05 +0000 UTC",
    "2026-07-14 16:04:05 +0100 BST",
    "2026-07-14 17:04:05 CEST",
    "2026-07-14 17:04:05 Europe/Berlin",
    "2026/7/14 15:04:05",
    "20260714T150405Z",
    "20260714150405",
    "14.07.2026 15:04:05,0",
    "14/07/2026 15:04:05",
    "14-Jul-2026 3:04:05 PM",
    "July 14, 2026 3:04:05pm",
    "Jul 14, 2026 @ 15:04:05.000",
    "Tue, 14 Jul 2026 15:04:05 GMT",
    "Tue Jul 14 2026 17:04:05 GMT+0200 (Central European Summer Time)",
    "1784041445",
    "1784041445.0",
    "1.784041445e9",
    "1784041445000",
    "1784041445000000",
    "1784041445000000000",
]


def test_spellings_of_one_instant(hindsight):
    expected = datetime(2026, 7, 14, 15, 4, 5, tzinfo=UTC)
    found = read(hindsight, "timestamp", SAME_INSTANT)
    assert dict(zip(SAME_INSTANT, found, strict=True)) == dict.fromkeys(SAME_INSTANT, expected)


@pytest.mark.parametrize(
    ("cases", "options"),
    [
        ({"1/2/2026 12:30 AM": "2026-01-02T00:30", "1/13/2026": "2026-01-13"}, []),
        ({"1/2/2026 12:30 PM": "2026-02-01T12:30", "13/1/2026": "2026-01-13"}, []),
        ({"01.02.2026": "2026-02-01", "1784041445.25": "2026-07-14T15:04:05.25"}, []),
        ({"1/2/26 0:00:01.5": "2026-01-02T00:00:01.5"}, ["--date-order=mdy"]),
        (
            {"2026-01-01 01:00:00": "2026-01-01", "2026-07-01 02:00:00": "2026-07-01"}
            | {"2026-01-02T00:00:00Z": "2026-01-02"},
            ["--timezone=Europe/Berlin"],
        ),
    ],
)
def test_the_file_or_an_option_settles_order_and_zone(hindsight, cases, options):
    expected = [datetime.fromisoformat(text).replace(tzinfo=UTC) for text in cases.values()]
    assert read(hindsight, "timestamp", cases, *options) == expected


@pytest.mark.parametrize(
    ("column", "values", "cure"),
    [
        ("timestamp", ["01/02/2026"], "--date-order"),
        ("timestamp", ["01/02/2026", "13/02/2026", "02/13/2026"], "--date-order"),
        ("timestamp", ["26/01/02"], "--date-order"),
        ("timestamp", ["2026-02-30"], "is not a time"),
        ("timestamp", ["2026-01-01 12:00 IST"], "Write an offset"),
        ("timestamp", ["2026-01-01 12:00 Mars/Base"], "is not a time"),
        ("timestamp", ["46023.5"], "spreadsheet"),
        ("timestamp", ["1.76723E+12"], "rounded"),
        ("timestamp", ["0001-01-01T00:00:00Z"], "between 1970"),
        ("cpu_cores", ["1,125"], "--decimal-mark"),
        ("cpu_cores", ["1.125", "0,5"], "--decimal-mark"),
        ("cpu_cores", ["1Gi"], "250m"),
        ("cpu_cores", ["$5"], "250m"),
        ("cpu_cores", ["16165269"], "another unit"),
        ("memory_bytes", ["128m"], "128Mi"),
        ("memory_bytes", ["1e30"], "too large"),
        ("cpu_request_cores", ["-1"], "impossible"),
        ("memory_request_bytes", ["inf"], "impossible"),
    ],
)
def test_what_is_ambiguous_or_impossible_is_refused(hindsight, column, values, cure):
    message = hindsight.error("import", "usage", saved(usage_of(column, values)))
    assert f"file, line 2: {column} {values[0]!r}" in message
    assert cure in message


def test_impossible_measurements_are_counted_and_left_out(hindsight):
    text = usage_of("cpu_cores", ["0", "-0.5", "Infinity", "NaN"])
    warning = hindsight("import", "usage", saved(text)).stderr
    assert hindsight.query(
        "SELECT cpu_cores, count(memory_bytes) FROM usage GROUP BY 1 ORDER BY 1"
    ) == [
        (0, 1),
        (None, 3),
    ]
    assert "2 impossible values of cpu_cores" in warning
    assert "'-0.5', on line 3" in warning


def test_names_stay_text(hindsight):
    names = ["007", "1e5", "NULL", "NA", "true", "2026-01-01", "a'; --", "a,b"]
    assert read(hindsight, "container", names) == names


def test_a_namespace_that_cannot_exist_is_pointed_out(hindsight):
    text = usage_of("namespace", ["shop", " shop ", "Shop"])
    assert "1 namespace, such as 'Shop'" in hindsight("import", "usage", saved(text)).stderr
    assert stored(hindsight, "namespace") == ["shop", "shop", "Shop"]


@pytest.mark.parametrize(("column", "unit"), [("memory_bytes", "Mi"), ("cpu_request_cores", "m")])
def test_values_that_suggest_another_unit_are_pointed_out(hindsight, column, unit):
    result = hindsight("import", "usage", saved(usage_of(column, [250, 512])))
    assert f"--map {column}=THEIRS:{unit}" in result.stderr


def test_memory_in_gibibytes_is_pointed_out(hindsight):
    result = hindsight("import", "usage", saved(usage_of("memory_bytes", [0.5, 1.5])))
    assert "--map memory_bytes=THEIRS:Gi" in result.stderr


@pytest.mark.parametrize(("memory", "unit"), [(256, "Gi"), (16384, "Mi")])
def test_a_node_of_a_few_bytes_is_pointed_out(hindsight, memory, unit):
    columns = (
        "cpu_capacity_cores,cpu_allocatable_cores,memory_capacity_bytes,memory_allocatable_bytes"
    )
    text = f"node,start_time,{columns}\nn1,2026-01-01,4,4,{memory},{memory}"
    assert f"--map memory_capacity_bytes=THEIRS:{unit}" in hindsight.load("nodes", text).stderr
