-- One row: what priced nodes cost above the committed spend, hour by hour.
SELECT coalesce(sum(greatest(cost - $per_hour * covered_hours, 0)), 0) AS cost
FROM (
    SELECT hour, covered_hours, sum(cost) AS cost
    FROM ledger_rows
    WHERE price_source <> 'assumed'
    GROUP BY ALL
);
