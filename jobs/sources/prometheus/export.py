"""VictoriaMetrics' export: raw samples as one line of JSON for each series."""

import time
from collections.abc import Iterator, Sequence

from hindsight.jobs.sources.prometheus.blocks import joined
from hindsight.jobs.sources.prometheus.connection import WHOLE_AND_RAW, Connection
from hindsight.jobs.sources.prometheus.faults import NotOffered
from hindsight.jobs.sources.prometheus.promql import selector_text
from hindsight.jobs.sources.prometheus.query_api import broken_off
from hindsight.jobs.sources.prometheus.series import Selector, SeriesBlock

_MOST_QUERY_BYTES = 12_000  # -search.maxQueryLen is 16 KiB.


class Export:
    name = "export"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def probe(self) -> None:
        now_ms = int(time.time()) * 1000  # It may be set to refuse times outside its retention.
        self._fetch(["hindsight_probe"], now_ms - 1000, now_ms, retries=1)

    def read(self, selectors: Sequence[Selector], start_ms: int, end_ms: int) -> SeriesBlock:
        return joined([self._read(batch, start_ms, end_ms) for batch in _batches(selectors)])

    def _read(self, selectors: Sequence[str], start_ms: int, end_ms: int) -> SeriesBlock:
        body = self._fetch(selectors, start_ms, end_ms)
        from hindsight.jobs.sources.prometheus.json_samples import export_block

        try:
            return export_block(body, start_ms, end_ms)
        except ValueError as error:
            last_line = body[-4096:].rstrip().rpartition(b"\n")[2]
            raise broken_off(self._connection, last_line.rpartition(b"]}")[2], error) from None

    def _fetch(
        self, selectors: Sequence[str], start_ms: int, end_ms: int, retries: int | None = None
    ) -> bytes:
        span = [("start", str(start_ms // 1000)), ("end", str(-(-end_ms // 1000)))]
        form = [*(("match[]", selector) for selector in selectors), *span, *WHOLE_AND_RAW]
        reply = self._connection.post_form("export", form, retries=retries)
        if "stream+json" not in reply.content_type:
            raise NotOffered(
                f"{self._connection.name} does not export as VictoriaMetrics does. "
                "Use --transport auto."
            )
        return reply.body


def _batches(selectors: Sequence[Selector]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for selector in selectors:
        text = selector_text(selector, victoria=True)
        length = len(text.encode(errors="replace"))
        if batch and size + length > _MOST_QUERY_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += length
    yield batch
