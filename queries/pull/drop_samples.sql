-- Drop the pulled samples that newer ones of the same series replace.
DELETE FROM _store.samples
USING pulled_spans AS span
WHERE samples.series_id = span.series_id AND origin = 0
    AND minute >= $first AND minute < $end AND minute BETWEEN span.first AND span.last;
