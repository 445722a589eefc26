-- One row per stretch of a PodDisruptionBudget.
INSERT INTO pdbs BY NAME
SELECT
    cluster, namespace, name AS pdb, start_time, end_time,
    amounts['pod_disruptions_allowed'] AS disruptions_allowed,
    amounts['current_healthy'] AS current_healthy,
    amounts['desired_healthy'] AS desired_healthy,
    amounts['expected_pods'] AS expected_pods
FROM state_objects
WHERE kind = 'pdb';
