-- Name the cluster, also in the tables that may be filled before it has any history.
UPDATE _store.database SET cluster = $name WHERE cluster IS NULL;
UPDATE prices SET cluster = $name WHERE cluster <> $name;
UPDATE manifests SET cluster = $name WHERE cluster <> $name;
