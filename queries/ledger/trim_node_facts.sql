-- Clip `node_facts` to the window.
DELETE FROM node_facts WHERE start_time >= $end OR end_time <= $start;
UPDATE node_facts SET start_time = greatest(start_time, $start), end_time = least(end_time, $end);
