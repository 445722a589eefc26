-- One row per OOM kill. The reason of a container's last termination stays until the next, so it
-- only says what kind its terminations were; their times come from elsewhere.
INSERT INTO _store.ooms BY NAME
WITH flags AS (
    SELECT life, container, fact, first_ms, last_ms
    FROM state_facts
    WHERE fact IN ('oom', 'last_oom') AND value = 1
),
sticky AS (FROM flags WHERE fact = 'last_oom'),
-- A run's middle is tested, since two scrapers see each change at different times.
by_timestamp AS (
    SELECT life, container, (value * 1000)::BIGINT AS killed_ms, first_ms, last_ms
    FROM (FROM state_facts WHERE fact = 'last_terminated' AND NOT isnan(value)) AS stamp
    SEMI JOIN sticky ON (stamp.life, stamp.container) = (sticky.life, sticky.container)
        AND (stamp.first_ms + stamp.last_ms) // 2 BETWEEN sticky.first_ms AND sticky.last_ms
),
-- Several restarts between two scrapes are spread over that step. Of those during a gap, only the
-- last one's reason is known.
by_restart AS (
    SELECT
        rise.life,
        rise.container,
        coalesce(at_ms <= stamp.last_ms, false) AS is_stamped,
        if(is_stamped, least(stamp.killed_ms, at_ms), at_ms) AS last_kill_ms,
        greatest(last_kill_ms - before_ms, restarts * 1000) // restarts AS apart_ms,
        unnest(range(
            is_stamped::INTEGER,
            if(at_ms - before_ms <= $longest_step_ms, least(restarts, 60), 1)
        )) AS earlier
    FROM state_restarts AS rise
    SEMI JOIN sticky ON (rise.life, rise.container) = (sticky.life, sticky.container)
        AND at_ms BETWEEN sticky.first_ms AND sticky.last_ms
    ASOF LEFT JOIN by_timestamp AS stamp
        ON rise.life = stamp.life AND rise.container = stamp.container AND at_ms >= stamp.first_ms
),
-- A kill that no restart followed: the pod ended with it, or is still backing off.
unfollowed AS (
    FROM flags AS down
    ANTI JOIN sticky ON (down.life, down.container) = (sticky.life, sticky.container)
        AND sticky.first_ms <= down.last_ms + $longest_step_ms AND sticky.last_ms > down.last_ms
    WHERE down.fact = 'oom'
    UNION ALL
    FROM sticky
    ANTI JOIN (
        SELECT life, container, at_ms AS first_ms, at_ms AS last_ms FROM state_restarts
        UNION ALL SELECT life, container, first_ms, last_ms FROM by_timestamp
        UNION ALL SELECT life, container, first_ms, last_ms FROM flags WHERE fact = 'oom'
    ) AS dated ON (sticky.life, sticky.container) = (dated.life, dated.container)
        AND dated.first_ms <= sticky.last_ms AND dated.last_ms >= sticky.first_ms
),
-- Without a stated time it counts only if the flag was seen to appear, and not just to be there.
by_appearance AS (
    SELECT flag.life, flag.container, coalesce(
        (max(value * 1000) FILTER (
            flag.fact = 'oom' AND beside.fact = 'completed' AND value * 1000 <= flag.first_ms
        ))::BIGINT,
        max(flag.first_ms) FILTER (
            beside.first_ms < flag.first_ms
            OR flag.fact = 'oom' AND flag.first_ms <= first_seen AND NOT start_clipped
        )
    ) AS killed_ms
    FROM unfollowed AS flag
    JOIN state_lives USING (life)
    JOIN state_facts AS beside
        ON flag.life = beside.life AND flag.first_ms BETWEEN beside.first_ms AND beside.last_ms
    GROUP BY flag.life, flag.container, flag.fact, flag.first_ms
),
kills AS (
    SELECT DISTINCT namespace, name AS pod, container, make_timestamptz(killed_ms * 1000) AS timestamp
    FROM (
        SELECT life, container, killed_ms FROM by_timestamp
        UNION ALL SELECT life, container, last_kill_ms - earlier * apart_ms FROM by_restart
        UNION ALL FROM by_appearance
    )
    JOIN state_lives USING (life)
    WHERE killed_ms >= era_start AND killed_ms < era_end
)
SELECT 'prometheus' AS source, kills.*, memory_request_bytes
FROM kills
ASOF LEFT JOIN (FROM _store.containers WHERE source = 'prometheus') AS sized
    ON (kills.namespace, kills.pod, kills.container) = (sized.namespace, sized.pod, sized.container)
    AND timestamp >= start_time;
