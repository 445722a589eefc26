-- One row per instance type, zone and capacity type that a node had.
SELECT DISTINCT instance_type, zone, capacity_type FROM known_nodes WHERE instance_type IS NOT NULL
