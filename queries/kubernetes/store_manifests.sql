-- One row of `manifests` per row of `new_manifests`, in place of what was known of that object.
DELETE FROM manifests
WHERE source = $source AND list_contains($whole_kinds::VARCHAR[], kind);

DELETE FROM manifests AS old
USING new_manifests AS new
WHERE old.kind = new.kind AND old.name = new.name AND old.namespace IS NOT DISTINCT FROM new.namespace;

INSERT INTO manifests BY NAME
SELECT $cluster AS cluster, *, $source AS source FROM new_manifests ORDER BY kind, namespace, name;
