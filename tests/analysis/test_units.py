from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity as kubernetes_quantity

from hindsight.analysis import units


@given(st.decimals(0, 10**6, places=3), st.sampled_from(list(units.QUANTITY_SUFFIXES)))
def test_quantities_agree_with_the_kubernetes_client(number, suffix):
    text = f"{number}{suffix}"
    assert units.parse_quantity(text) == Fraction(kubernetes_quantity(text))


@pytest.mark.parametrize("text", ["", "Mi", "1 GB", "1gi", "1,5", "nan", "1e999", "٣"])
def test_other_text_is_no_quantity(text):
    with pytest.raises(ValueError, match="not a quantity"):
        units.parse_quantity(text)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("1h30m", 5400), ("1.5h", 5400), ("14d", 1209600), ("5ms", 0.005)],
)
def test_durations(text, seconds):
    assert units.parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "14", "-1h", "1 h", "1y", "999999999d"])
def test_other_text_is_no_duration(text):
    with pytest.raises(ValueError, match="duration"):
        units.parse_duration(text)


@pytest.mark.parametrize(
    "text", ["2026-01-01", "2026-01-01T00:00:00Z", "2026-01-01 02:00+02:00", "1767225600"]
)
def test_instants_are_utc(text):
    assert units.parse_instant(text) == datetime(2026, 1, 1, tzinfo=UTC)


def test_amounts_read_as_people_write_them():
    sizes = (512, 1300 * 2**20, 122 * 2**20, 10**14)
    assert [units.format_bytes(size) for size in sizes] == [
        "512 bytes",
        "1.27Gi",
        "122Mi",
        "90.9Ti",
    ]
    assert [units.format_millicores(m) for m in (250, 12_500)] == ["250m", "12.5 cores"]
    assert units.format_duration(timedelta(hours=36, seconds=5)) == "1d12h"
