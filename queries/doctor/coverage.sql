-- One row per stored stretch of coverage that touches the window, where one is given.
SELECT *
FROM coverage
WHERE end_time > coalesce(
        $start::TIMESTAMPTZ,
        coalesce($end::TIMESTAMPTZ, (SELECT max(end_time) FROM coverage)) - $since::INTERVAL,
        '-infinity'
    )
    AND start_time < coalesce($end::TIMESTAMPTZ, 'infinity')
ORDER BY signal DESC, start_time;
