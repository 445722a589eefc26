-- Name the cluster, also in the tables that may be filled before it has any history.
UPDATE _store.database SET cluster = $name WHERE cluster IS DISTINCT FROM $name;
UPDATE prices SET cluster = $name WHERE cluster <> $name;
UPDATE manifests SET cluster = $name WHERE cluster <> $name;
UPDATE coverage SET cluster = $name WHERE cluster <> $name;
UPDATE node_groups SET cluster = $name WHERE cluster <> $name;
UPDATE node_usage SET cluster = $name WHERE cluster <> $name;
