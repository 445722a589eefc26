-- One row per namespace of `imported_rows` whose name Kubernetes would refuse.
SELECT namespace
FROM imported_rows
GROUP BY namespace
HAVING NOT regexp_full_match(any_value(namespace), '[a-z0-9]([a-z0-9-]*[a-z0-9])?')
ORDER BY namespace;
