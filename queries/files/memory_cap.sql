-- At most one row: a memory limit that is enough for the threads, if it is below the one in force.
SELECT mebibytes
FROM (SELECT 512 + 256 * current_setting('threads') AS mebibytes)
WHERE mebibytes * 1048576 < parse_formatted_bytes(current_setting('memory_limit'));
