-- One row per cluster whose figures a total may lack, or have only in part.
SELECT cluster FROM fleet_clusters WHERE problem IS NOT NULL OR caveats != [];
