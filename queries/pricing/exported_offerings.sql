-- One row per offering that Karpenter priced, at its mean price in or nearest to the window.
SELECT
    instance_type,
    zone,
    coalesce(capacity_type, 'on-demand') AS capacity_type,
    coalesce(
        weighted_avg(price_per_hour, if(overlap > 0, overlap, NULL)),
        arg_max(price_per_hour, (overlap, price_per_hour))
    ) AS price_per_hour
FROM (
    SELECT *, epoch(least(end_time, $end)) - epoch(greatest(start_time, $start)) AS overlap
    FROM exported_prices
    WHERE node IS NULL AND instance_type IS NOT NULL AND price_per_hour > 0 AND isfinite(price_per_hour)
)
GROUP BY ALL
