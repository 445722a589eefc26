-- TEMP node_facts: one row per stretch of a node within the window, with its group and its price.
-- Reads known_nodes, inferred_groups, and type_prices (what `prices` or the built-in rates list).
CREATE OR REPLACE TEMP TABLE node_facts AS
WITH clipped AS (
    SELECT
        * REPLACE (greatest(start_time, $start) AS start_time, least(end_time, $end) AS end_time),
        coalesce(cpu_capacity_cores, cpu_allocatable_cores) AS cores,
        coalesce(memory_capacity_bytes, memory_allocatable_bytes) / 2 ** 30 AS gib,
        coalesce(gpu_allocatable, 0) AS gpus
    FROM known_nodes
    WHERE start_time < $end AND coalesce(end_time, $end) > $start
),
rated AS (
    SELECT
        *,
        $cpu_price::DOUBLE IS NOT NULL AND (gpus = 0 OR $gpu_price::DOUBLE IS NOT NULL) AS own_rates,
        cores * coalesce($cpu_price::DOUBLE, $default_cpu_price * $dollar) AS flat_cpu,
        gib * coalesce($memory_price::DOUBLE, $default_memory_price * $dollar) AS flat_memory,
        gpus * coalesce($gpu_price::DOUBLE, $default_gpu_price * $dollar) AS flat_gpu
    FROM clipped
),
-- Karpenter puts next to nothing on a reserved offering, since it is paid for anyway.
exports AS (
    SELECT node.node, node.start_time, node.end_time, export
    FROM clipped AS node
    JOIN exported_prices AS export
        ON node.instance_type = export.instance_type AND export.node IS NULL
        AND coalesce(node.zone = export.zone, true)
        AND if(node.capacity_type = 'spot', 'spot', 'on-demand') = coalesce(export.capacity_type, 'on-demand')
    UNION ALL
    SELECT node.node, node.start_time, node.end_time, export
    FROM clipped AS node
    JOIN exported_prices AS export ON node.node = export.node
    WHERE coalesce(node.instance_type = export.instance_type, true)
),
-- The mean over the stretch, or else the price that is nearest in time.
exported AS (
    SELECT DISTINCT ON (node, start_time)
        node,
        start_time,
        coalesce(
            weighted_avg(export.price_per_hour, if(overlap > 0, overlap, NULL)),
            arg_max(export.price_per_hour, (overlap, export.price_per_hour))
        ) AS price
    FROM (
        SELECT *, epoch(least(end_time, export.end_time)) - epoch(greatest(start_time, export.start_time)) AS overlap
        FROM exports
        WHERE export.price_per_hour > 0 AND isfinite(export.price_per_hour)
    )
    GROUP BY node, start_time, export.source
    ORDER BY export.source
),
quoted AS (
    SELECT
        node.*,
        CASE
            WHEN set_aside IS NOT NULL THEN NULL
            WHEN listed.source = 'imported' AND (listed.exact OR exported.price IS NULL)
                THEN {price: listed.price, source: 'imported', listed_as: listed.listed_as}
            WHEN exported.price IS NOT NULL
                THEN {price: exported.price * $dollar, source: 'cluster', listed_as: node.capacity_type}
            WHEN listed.source = 'built-in' AND ($dollar_known OR NOT own_rates)
                THEN {price: listed.price * $dollar, source: 'built-in', listed_as: NULL}
            WHEN flat_cpu + flat_memory IS NOT NULL THEN {
                price: flat_cpu + flat_memory + flat_gpu,
                source: if(own_rates, 'flat-rate', 'assumed'),
                listed_as: NULL
            }
        END AS quote
    FROM rated AS node
    LEFT JOIN exported USING (node, start_time)
    LEFT JOIN type_prices AS listed
        ON node.instance_type = listed.instance_type
        AND node.zone IS NOT DISTINCT FROM listed.zone
        AND node.capacity_type IS NOT DISTINCT FROM listed.capacity_type
),
priced AS (
    SELECT
        *,
        capacity_type IS NOT DISTINCT FROM 'spot' AND quote.listed_as IS DISTINCT FROM 'spot' AS lacks_spot_price,
        quote.price * (1 - CASE
            WHEN lacks_spot_price THEN $spot_discount
            WHEN capacity_type = 'spot' THEN 0
            ELSE $discount
        END) AS price,
        -- OpenCost scales base rates, ratios fixed, until they sum to the node's price.
        if(
            own_rates AND flat_cpu + flat_memory + flat_gpu > 0,
            [flat_cpu, flat_memory, flat_gpu],
            [
                coalesce(cores, 0) * $default_cpu_price,
                coalesce(gib, 0) * $default_memory_price,
                gpus * $default_gpu_price
            ]
        ) AS weights
    FROM quoted
)
SELECT
    priced.* EXCLUDE (machine_id, cores, gib, gpus, own_rates, flat_cpu, flat_memory, flat_gpu, quote, price, weights)
        REPLACE (coalesce(priced.node_group, inferred.node_group, set_aside) AS node_group),
    priced.node_group IS NULL AS node_group_inferred,
    price AS price_per_hour,
    price * coalesce(weights[1] / nullif(list_sum(weights), 0), 1) AS cpu_price_per_hour,
    price * coalesce(weights[2] / nullif(list_sum(weights), 0), 0) AS memory_price_per_hour,
    price * coalesce(weights[3] / nullif(list_sum(weights), 0), 0) AS gpu_price_per_hour,
    quote.source::VARCHAR AS price_source,
    $currency::VARCHAR AS currency
FROM priced
LEFT JOIN inferred_groups AS inferred USING (machine_id)
ORDER BY node, start_time;
