-- TEMP borrowed_workloads: one row per pod of the table `strays`, with the workload that it borrows.
-- An OOM kill names none, so a pod that was killed before its first sample takes that of the
-- pods in `owners` that are named like it.
CREATE OR REPLACE TEMP MACRO borrowed_workloads(strays, owners) AS TABLE
WITH families AS (
    SELECT namespace, regexp_replace(pod, '-[^-]*$', '') AS family, min(top) AS top
    FROM query_table(owners)
    GROUP BY ALL
    HAVING min(top) = max(top) AND min(top).kind <> 'Pod'
),
-- A name cannot tell a Deployment's pod from a Rollout's, so a known workload's kind beats the guess.
namesakes AS (
    SELECT namespace, top.name AS name, min(top) AS top
    FROM query_table(owners)
    GROUP BY ALL
    HAVING min(top) = max(top)
)
SELECT stray.namespace, pod, coalesce(families.top, namesakes.top, guess) AS top
FROM (SELECT namespace, pod, _store.guessed_workload(pod) AS guess FROM query_table(strays)) AS stray
LEFT JOIN families ON (families.namespace, family) = (stray.namespace, regexp_replace(pod, '-[^-]*$', ''))
LEFT JOIN namesakes ON (namesakes.namespace, namesakes.name) = (stray.namespace, guess.name);
