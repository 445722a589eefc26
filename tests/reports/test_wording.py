from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.reports.wording import length, money, number, quantity, sentence, share


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "–"),
        (0, "0"),
        (-1e-12, "0"),
        (12345.6, "12,346"),
        (100, "100"),
        (99.99, "100"),
        (20, "20"),
        (12.34, "12.3"),
        (-1.5, "−1.5"),
        (0.00123, "0.0012"),
    ],
)
def test_numbers(value, text):
    assert number(value) == text


@given(st.floats(1e-8, 1e15))
def test_a_printed_number_is_near_its_value_and_never_zero(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=0.05)


def test_requests_are_printed_exactly():
    assert [quantity(each, "cpu") for each in (None, 0, 250, 1000, 12_500, 32_000)] == [
        *("–", "none", "250m", "1 core", "12500m", "32 cores")
    ]
    assert [quantity(mib * 2**20, "memory") for mib in (1280, 2048)] == ["1280Mi", "2Gi"]


def test_money():
    amounts = (None, 0, 0.0042, 12.3, -1234.5 - 0.1)
    assert [money(each, "USD") for each in amounts] == ["–", "$0", "$0.0042", "$12.30", "−$1,235"]
    assert money(250, "EUR") == "250\N{NBSP}EUR"


def test_nearly_none_and_nearly_all_are_not_rounded_away():
    parts = (None, 0, -1e-13, 0.01, 4, 370, 996, 999.9, 1000)
    assert [share(part, 1000) for part in parts] == [
        *("–", "0%", "0%", "<0.1%", "0.4%", "37%", "99.6%", ">99.9%", "100%")
    ]
    assert share(1, 0) == "–"


def test_lengths_of_time():
    spans = (timedelta(days=14), timedelta(days=1), timedelta(minutes=90), timedelta(minutes=1))
    assert [length(span) for span in spans] == ["14 days", "24 hours", "1.5 hours", "1 minute"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("there is no prod.duckdb", "There is no prod.duckdb"),
        ("built-in rates", "Built-in rates"),
        ("failed. Try again", "Failed. Try again"),
        ("prod.duckdb is locked", "prod.duckdb is locked"),
        ("https://prometheus refused", "https://prometheus refused"),
        ("shop/web is gone", "shop/web is gone"),
        ("kube_pod_info is missing", "kube_pod_info is missing"),
    ],
)
def test_a_sentence_changes_no_name(text, expected):
    assert sentence(text) == expected
