-- One row per hour of the window whose stored rows know more than a new computation of the window would.
SELECT
    hour_us, start_us, end_us,
    oldest_sample_us < least(end_us, oldest_now_us) AND hour_us < oldest_now_us AS pruned
FROM _store.ledger_hours,
    (SELECT coalesce(min(first_us), 9223372036854775807) AS oldest_now_us FROM _store.series)
WHERE hour_us < $end_us AND hour_us + 3600000000 > $start_us
    AND (pruned OR start_us < $start_us OR end_us > $end_us)
ORDER BY hour_us;
