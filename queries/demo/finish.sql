-- Record the synthetic cluster's coverage, HPA and node groups, and close the database to real history.
INSERT INTO coverage BY NAME SELECT _store.cluster_name() AS cluster, * FROM demo_coverage;
INSERT INTO hpas BY NAME SELECT _store.cluster_name() AS cluster, * FROM demo_hpas;
INSERT INTO node_groups BY NAME SELECT _store.cluster_name() AS cluster, * FROM demo_node_groups;
INSERT INTO _store.demo VALUES ($seed);
