-- Add `pulled_samples`, which are later than all that their day holds.
INSERT INTO _store.samples BY NAME SELECT * FROM pulled_samples;
