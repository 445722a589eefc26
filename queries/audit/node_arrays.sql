-- One row per stretch of a real node, in order.
SELECT * REPLACE (labels::VARCHAR AS labels, taints::VARCHAR AS taints, annotations::VARCHAR AS annotations)
FROM audit_nodes
ORDER BY stretch
