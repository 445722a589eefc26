"""Read from a server as `pull` does, into a shape that tests can compare."""

from hindsight.jobs.sources.prometheus.reader import open_reader
from hindsight.jobs.sources.prometheus.series import Selector
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from support.prometheus import T0

T0_MS = T0 * 1000


def reader_of(url, **settings):
    return open_reader(PrometheusSettings(prometheus=url, **settings))


def read(url, selectors=("up",), start_ms=0, end_ms=3_600_000, **settings):
    """Samples by label set, for times in milliseconds after START."""
    selectors = [Selector(s) if isinstance(s, str) else s for s in selectors]
    with reader_of(url, **settings) as reader:
        return contents(reader.read(selectors, T0_MS + start_ms, T0_MS + end_ms))


def contents(block):
    """Also checks what `SeriesBlock` promises. Values are spelt out, so that NaN equals NaN."""
    found = {}
    assert len(block.times_ms) == len(block.values) == block.offsets[-1]
    for labels, a, b in zip(block.labels, block.offsets[:-1], block.offsets[1:], strict=True):
        times = block.times_ms[a:b].tolist()
        assert times == sorted(set(times)) != []
        assert frozenset(labels.items()) not in found
        values = map(repr, block.values[a:b].tolist())
        found[frozenset(labels.items())] = list(zip(times, values, strict=True))
    return found


def written(all_series, start_ms=0, end_ms=3_600_000):
    """The same shape, from the series that a server was given."""
    found = {
        frozenset({"__name__": item.metric, **item.labels}.items()): [
            (round(time * 1000), repr(float(value)))
            for time, value in item.samples
            if start_ms <= round(time * 1000) - T0_MS < end_ms
        ]
        for item in all_series
    }
    return {labels: samples for labels, samples in found.items() if samples}
