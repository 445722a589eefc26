-- One row per stay of a pod at a place. A pod holds nothing before its node starts or after it ends.
CREATE OR REPLACE TEMP TABLE ledger_stays AS
SELECT row_number() OVER (ORDER BY namespace, pod, start_us) AS stay_id, *
FROM (
    SELECT place_id, pods.* REPLACE (
        greatest(pods.start_us, places.start_us) AS start_us,
        least(pods.end_us, places.end_us) AS end_us
    )
    FROM ledger_pods AS pods
    JOIN ledger_places AS places ON pods.node IS NOT DISTINCT FROM places.node
    WHERE NOT waiting AND kind <> 'loose'
)
WHERE start_us < end_us;
