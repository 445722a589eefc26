-- Record the synthetic cluster's coverage, and close the database to real history.
INSERT INTO coverage BY NAME SELECT _store.cluster_name() AS cluster, * FROM demo_coverage;
INSERT INTO _store.demo VALUES ($seed);
