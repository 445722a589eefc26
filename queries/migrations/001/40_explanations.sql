-- One row per explained row of `recommendations`: why it is what it is.
CREATE TABLE main.explanations (
    cluster VARCHAR NOT NULL,
    namespace VARCHAR NOT NULL,
    workload_kind VARCHAR NOT NULL,
    workload VARCHAR NOT NULL,
    container VARCHAR NOT NULL,
    resource VARCHAR NOT NULL,  -- cpu or memory.
    explanation VARCHAR NOT NULL  -- Plain text, a paragraph to a line. The first line is the summary; items of a list start with a dash.
);
CREATE TABLE history.explanations AS SELECT NULL::BIGINT AS run_id, * FROM main.explanations LIMIT 0;
