-- Replace one signal's rows of `coverage`, and note that the public tables lag behind.
DELETE FROM coverage WHERE signal = $signal;
INSERT INTO coverage
SELECT
    $cluster,
    $signal,
    make_timestamptz(unnest($starts::BIGINT[]) * 60000000),
    make_timestamptz(unnest($ends::BIGINT[]) * 60000000),
    unnest($statuses::VARCHAR[]),
    unnest($reasons::VARCHAR[]);
UPDATE _store.database SET pull_unfinished = true;
