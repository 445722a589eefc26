-- One row per stretch of a pod that is asked for.
SELECT pod_row, pod FROM audit_pods WHERE pod_row IN (SELECT unnest($rows::BIGINT[]))
