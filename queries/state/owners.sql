-- One row per life of a pod, with its direct owner and its top owner.
CREATE OR REPLACE TEMP TABLE state_owners AS
WITH stated AS (
    -- Of several owners the controller holds, then the latest, then the one that is no go-between.
    SELECT
        life,
        arg_max({kind: item, name: detail}, (
            fact = 'owner', item <> '', fact = 'info' OR note = '', last_ms,
            item NOT IN ('ReplicaSet', 'Job', 'ReplicationController'), item, detail
        )) AS owner,
        bool_or(fact = 'owner') AS is_stated
    FROM state_facts
    WHERE kind = 'pod' AND (fact = 'owner' OR fact = 'info' AND item <> '')
    GROUP BY life
),
parents AS (
    SELECT
        namespace,
        {kind: kind, name: name} AS owner,
        arg_max({kind: item, name: detail}, (item <> '', note = '', last_ms, item, detail)) AS parent
    FROM _store.state_series
    JOIN _store.state_runs USING (series_id)
    WHERE fact = 'owner' AND kind <> 'pod'
    GROUP BY namespace, kind, name
)
SELECT
    life,
    nullif(stated.owner.kind, '') AS owner_kind,
    nullif(stated.owner.name, '') AS owner,
    CASE
        WHEN is_stated IS NOT true THEN 'kube_pod_owner'
        WHEN parent IS NULL AND owner_kind IN ('ReplicaSet', 'Job', 'ReplicationController')
            THEN 'kube_' || lower(owner_kind) || '_owner'
    END AS missing_metric,
    CASE
        WHEN stated.owner IS NULL THEN _store.guessed_workload(name)
        -- A static pod names its node as its owner, but shares nothing with the others there.
        WHEN owner_kind IS NULL OR owner_kind = 'Node' THEN {kind: 'Pod', name: name}
        WHEN parent.kind <> '' THEN parent
        WHEN parent IS NOT NULL THEN stated.owner
        WHEN owner_kind = 'ReplicaSet'
                AND regexp_matches(stated.owner.name, '.-([^-]*\d[^-]*|[^-aeiou]{5,})$')
            THEN {kind: 'Deployment', name: regexp_replace(stated.owner.name, '-[^-]*$', '')}
        WHEN owner_kind = 'Job' AND regexp_matches(stated.owner.name, '.-(\d{8}|1\d{9})$')
            THEN {kind: 'CronJob', name: regexp_replace(stated.owner.name, '-\d+$', '')}
        WHEN owner_kind = 'ReplicationController' AND regexp_matches(stated.owner.name, '.-\d+$')
            THEN {kind: 'DeploymentConfig', name: regexp_replace(stated.owner.name, '-\d+$', '')}
        ELSE stated.owner
    END AS top_owner,
    start_ms < end_ms AS has_stretch
FROM state_lives AS lives
LEFT JOIN stated USING (life)
LEFT JOIN parents ON lives.namespace = parents.namespace AND stated.owner = parents.owner
WHERE kind = 'pod';
