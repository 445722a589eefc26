import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hindsight.jobs.sources.prometheus.blocks import joined
from hindsight.jobs.sources.prometheus.series import SeriesBlock

# The first two are one label set, and the third differs only in which name has which value.
LABEL_SETS = [{"a": "1", "b": "2"}, {"b": "2", "a": "1"}, {"a": "2", "b": "1"}, {"a": "1"}]
SAMPLES = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 99)), min_size=1, max_size=5)
PIECES = st.lists(st.tuples(st.sampled_from(LABEL_SETS), SAMPLES), max_size=4)


def block_of(pieces):
    samples = np.array([each for _, own in pieces for each in own], np.int64).reshape(-1, 2)
    offsets = np.cumsum([0, *(len(own) for _, own in pieces)])
    return SeriesBlock([labels for labels, _ in pieces], offsets, samples[:, 0], samples[:, 1] / 1)


@given(st.lists(PIECES, max_size=3))
def test_joining_gives_each_series_once_with_its_first_value_at_each_time(replies):
    expected = {}
    for labels, samples in (piece for reply in replies for piece in reply):
        for time, value in samples:
            expected.setdefault(frozenset(labels.items()), {}).setdefault(time, value)

    block = joined([block_of(reply) for reply in replies])

    samples = list(zip(block.times_ms.tolist(), block.values.tolist(), strict=True))
    spans = zip(block.labels, block.offsets[:-1], block.offsets[1:], strict=True)
    assert [(frozenset(labels.items()), samples[a:b]) for labels, a, b in spans] == [
        (labels, sorted(own.items())) for labels, own in expected.items()
    ]
