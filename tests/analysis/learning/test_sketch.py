"""A sketch against numpy's quantiles, however the samples are parted."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hindsight.analysis.learning.samples import Samples
from hindsight.analysis.learning.schedule import Schedule
from hindsight.analysis.learning.sketch import LEVELS, censuses
from hindsight.analysis.units import DAY_US, HOUR_US

SCHEDULE = Schedule(0, 2 * DAY_US, DAY_US, DAY_US)
ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 47), st.integers(0, 2**40)), max_size=40
)


def census(rows):
    container, hour, size = np.array(rows, np.int64).reshape(-1, 3).T
    samples = Samples("memory", 2, container, container, hour * HOUR_US, hour, size.astype(float))
    return censuses(samples, SCHEDULE)[0]


@given(ROWS, ROWS)
def test_joined_censuses_give_the_quantiles_of_all_their_samples(some, others):
    sketch = census(some).joined(census(others)).sketch()
    for container, day in np.ndindex(2, 2):
        own = [row for row in some + others if (row[0], row[1] // 24) == (container, day)]
        sizes = sorted(size for _, _, size in own)
        exact = [sizes[int(np.ceil(len(sizes) * q)) - 1] if sizes else np.nan for q in LEVELS]
        closing = max((size for _, hour, size in own if hour % 24 >= 22), default=np.nan)
        assert sketch.counts[container, day] == len(own)
        np.testing.assert_allclose(sketch.quantiles[container, day], exact, 0.00025, 1e-30)
        np.testing.assert_equal(sketch.quantiles[container, day, -1], np.float32(exact[-1]))
        np.testing.assert_equal(sketch.closing[container, day], np.float32(closing))
