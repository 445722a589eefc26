-- One row: whether any sample is stored in these minutes.
SELECT EXISTS (FROM _store.samples WHERE minute >= $first AND minute < $end) AS found;
