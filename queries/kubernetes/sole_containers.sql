-- One row per pod that is known to keep just one container running.
SELECT namespace, pod, any_value(container) AS container
FROM _store.containers
WHERE source <> 'usage' AND role IS DISTINCT FROM 'init'
GROUP BY namespace, pod
HAVING count(DISTINCT container) = 1;
