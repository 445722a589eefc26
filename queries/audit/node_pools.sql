-- One row per Karpenter NodePool.
SELECT name, coalesce(manifest -> 'spec', '{}')::VARCHAR AS spec FROM manifests WHERE kind = 'NodePool'
