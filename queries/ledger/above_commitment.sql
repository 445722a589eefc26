-- One row: what priced nodes cost beyond the committed spend, hour by hour. It covers no spot node.
SELECT coalesce(sum(spot + greatest(covered - $per_hour * covered_hours, 0)), 0) AS cost
FROM (
    SELECT hour, covered_hours, sum(if(is_spot, cost, 0)) AS spot, sum(if(is_spot, 0, cost)) AS covered
    FROM (SELECT *, node IN (SELECT node FROM node_facts WHERE capacity_type = 'spot') AS is_spot FROM ledger_rows)
    WHERE price_source <> 'assumed'
    GROUP BY ALL
);
