-- One row per batch of `named_series` that has about $slice_rows stored samples.
WITH counted AS (
    SELECT series_id, count(*) AS samples
    FROM _store.samples
    WHERE series_id IN (SELECT series_id FROM _store.series SEMI JOIN named_series USING (namespace, pod, container))
    GROUP BY ALL
)
SELECT list(series_id) AS series_ids
FROM (SELECT *, (sum(samples) OVER (ORDER BY series_id) - samples) // $slice_rows AS batch FROM counted)
GROUP BY batch
ORDER BY batch;
