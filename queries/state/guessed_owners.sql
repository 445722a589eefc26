-- One row per owner metric whose absence forced a guess.
SELECT missing_metric, count(*) AS pods
FROM state_owners
WHERE missing_metric IS NOT NULL AND has_stretch
GROUP BY missing_metric
ORDER BY missing_metric;
