"""Raw range selectors, `metric[3600s]`, which every back end answers with its stored samples."""

from collections.abc import Sequence

from hindsight.jobs.sources.prometheus import query_api
from hindsight.jobs.sources.prometheus.blocks import check_size, joined
from hindsight.jobs.sources.prometheus.connection import Connection, Reply
from hindsight.jobs.sources.prometheus.metric_names import MetricNames
from hindsight.jobs.sources.prometheus.promql import selector_text
from hindsight.jobs.sources.prometheus.series import Selector, SeriesBlock

_FEW_SELECTORS = 8  # For so few, a list of metric names costs more than it saves.


class RangeSelectors:
    name = "range"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._names = MetricNames(connection)

    def probe(self) -> None:
        """It needs nothing but the query API."""

    def read(self, selectors: Sequence[Selector], start_ms: int, end_ms: int) -> SeriesBlock:
        # A second early, so that it does not matter whether ranges are open on the left.
        first, last = start_ms // 1000 - 1, -(-end_ms // 1000)
        blocks, size = [], 0
        for selector in self._worth_asking(selectors, first, last):
            text = selector_text(selector, self._connection.is_victoria)
            expression = f"{text}[{last - first}s]"
            reply = query_api.send_query(self._connection, expression, last * 1000)
            blocks.append(self._parse(reply, selector, start_ms, end_ms))
            size += len(blocks[-1].values)
            check_size(size, sum(len(block.labels) for block in blocks), self._connection.name)
        return joined(blocks)

    def _parse(self, reply: Reply, selector: Selector, start_ms: int, end_ms: int) -> SeriesBlock:
        from hindsight.jobs.sources.prometheus.json_samples import LiftedJson, matrix_block

        is_victoria = self._connection.is_victoria  # It shows staleness markers here as NaN.
        try:
            lifted = LiftedJson.of(reply.body, in_pairs=True)
            entries = query_api.results(self._connection, lifted.rest, "matrix")
            block = matrix_block(lifted, entries, start_ms, end_ms, nan_is_stale=is_victoria)
        except ValueError as error:
            raise query_api.damaged(self._connection, error) from None
        # Azure may give the name back in another case.
        labels = [{**labels, "__name__": selector.metric} for labels in block.labels]
        return SeriesBlock(labels, block.offsets, block.times_ms, block.values)

    def _worth_asking(
        self, selectors: Sequence[Selector], first: int, last: int
    ) -> Sequence[Selector]:
        """Leave out the metrics that had no series, where the server can tell."""
        if len(selectors) <= _FEW_SELECTORS:
            return selectors
        listed = self._names.between(first, last) or set()
        return [s for s in selectors if s.metric.lower() in listed] or selectors
