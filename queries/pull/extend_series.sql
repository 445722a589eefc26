-- Widen each series' span by its row of `pulled_spans`.
UPDATE _store.series
SET first_us = least(first_us, span.first::BIGINT * 60000000),
    last_us = greatest(last_us, span.last::BIGINT * 60000000),
    step_us = 60000000,
    pulled = true
FROM pulled_spans AS span
WHERE series.series_id = span.series_id;
