-- One row per object of one kind.
SELECT manifest::VARCHAR AS manifest FROM manifests WHERE kind = $kind ORDER BY namespace, name
