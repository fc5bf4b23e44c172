-- The traces whose spans are still arriving. A row goes in the transaction that makes its job.
CREATE TABLE traces (
    batch        text NOT NULL,
    trace_id     text COLLATE "C" NOT NULL,
    -- When to make its job. Null is the tombstone of an erased trace, which takes no more spans.
    due_at       timestamptz,
    last_span_at timestamptz NOT NULL DEFAULT now(),
    has_root     boolean NOT NULL DEFAULT false,
    -- The size of its spans. Each new span changes it, so it also tells whether a reading is stale.
    bytes        bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (batch, trace_id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);
CREATE INDEX traces_by_due_time ON traces (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE spans (
    batch    text NOT NULL,
    trace_id text COLLATE "C" NOT NULL,
    span_id  text COLLATE "C" NOT NULL,
    owner    text,
    -- The span in OTLP's JSON. It is kept for seconds, so most are not worth compressing.
    body     text NOT NULL,
    PRIMARY KEY (batch, trace_id, span_id)
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0,
        autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);

-- What each `[[alerts]]` table has lately seen of each batch.
CREATE TABLE alert_windows (
    batch text NOT NULL,
    rule  text NOT NULL,
    state text NOT NULL,
    PRIMARY KEY (batch, rule)
);

ALTER TABLE webhooks ADD COLUMN format text NOT NULL DEFAULT 'event' CHECK (format IN ('event', 'slack'));

-- For the console's search. The index holds the job's key too, so that a search reads no text.
ALTER TABLE jobs ADD COLUMN generation_id text COLLATE "C";
UPDATE jobs
SET generation_id = left(replace(convert_from(body, 'UTF8'), '\u0000', '\ufffd')::json ->> 'generation_id', 200)
WHERE position('"generation_id":'::bytea IN body) > 0;
CREATE INDEX jobs_by_generation_id ON jobs (generation_id) INCLUDE (batch, id) WHERE generation_id IS NOT NULL;
