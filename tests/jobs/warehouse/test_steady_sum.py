"""The sum that stored results use, so that two runs agree to the last digit."""

from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse


def test_the_order_of_the_terms_changes_no_digit(empty_database):
    rng = np.random.default_rng(0)
    terms = rng.lognormal(0, 6, 2000) * rng.choice([-1, 1], 2000)
    totals = []
    with open_warehouse(DatabaseSettings(db=empty_database), "read") as warehouse:
        for _ in range(5):
            with warehouse.lend(terms=pa.table({"term": rng.permutation(terms)})):
                query = "SELECT sum(term), steady_sum(term) FROM terms"
                totals += warehouse.connection.execute(query).fetchall()
    plain, (steady,) = map(set, zip(*totals, strict=True))
    assert len(plain) > 1
    assert steady == pytest.approx(float(sum(map(Fraction, terms))), rel=1e-15)
