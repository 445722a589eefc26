-- One row per imported offering.
SELECT * EXCLUDE (cluster) FROM prices ORDER BY ALL
