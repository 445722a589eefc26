"""Where the series are too many for one reply, no shorter span would help."""

import numpy as np

from hindsight.jobs.memory import MemoryPlan
from hindsight.jobs.pull import chunks
from hindsight.jobs.pull.coverage import Stretch
from hindsight.jobs.sources.prometheus import blocks
from hindsight.jobs.sources.prometheus.series import Matcher, Selector
from support.reading import T0_MS, contents, reader_of

HOUR_MS = 3_600_000
EACH_JOB = [Selector("up", (Matcher("job", "=", f"job-{n}"),)) for n in range(4)]


def test_selectors_are_asked_for_a_few_at_a_time_from_then_on(proxy, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_SAMPLES", 130)  # Two of the four series.
    monkeypatch.setattr(blocks, "_MOST_SAMPLES_PER_SERIES", 0)
    with reader_of(proxy.url, transport="remote-read") as reader:
        assert contents(reader.read(EACH_JOB, T0_MS, T0_MS + HOUR_MS)) == proxy.whole
        before = len(proxy.requests)
        assert contents(reader.read(EACH_JOB, T0_MS, T0_MS + HOUR_MS)) == proxy.whole
    assert len(proxy.requests) - before == 2


def test_chunks_stop_shrinking_at_64_samples_a_series(proxy, monkeypatch):
    monkeypatch.setattr(chunks, "_SAMPLES_PER_CHUNK", 4)
    monkeypatch.setattr(blocks, "_MOST_SAMPLES", 4)
    pace = chunks.ChunkReader(EACH_JOB, 4, MemoryPlan())
    with reader_of(proxy.url) as reader:
        pace.read(reader, T0_MS, T0_MS + HOUR_MS, 0)
    _, starts, ends = zip(*pace.chunks("usage", [Stretch(0, 180, None)], 0), strict=True)
    assert np.subtract(ends, starts).tolist() == [60, 60, 60]  # At a sample a minute.
