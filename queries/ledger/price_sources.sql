-- One row per source of prices, with the nodes that it priced.
SELECT price_source, count(DISTINCT node) AS nodes, max(currency) AS currency
FROM ledger_rows
WHERE node_hours IS NOT NULL
GROUP BY ALL
ORDER BY nodes DESC, price_source;
