-- One row of `node_usage` per row of `new_node_usage`. A repeated measurement replaces itself.
DELETE FROM node_usage WHERE (node, timestamp) IN (SELECT node, timestamp FROM new_node_usage);

INSERT INTO node_usage BY NAME
SELECT DISTINCT ON (timestamp, node) _store.cluster_name() AS cluster, *
FROM new_node_usage
ORDER BY timestamp, node, memory_bytes DESC;
