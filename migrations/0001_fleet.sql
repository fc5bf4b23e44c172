-- The fleet's tables. At any moment a job has either a row in `runs` or one in `reports`.
-- The tables that are written for every job have no foreign keys, which would cost a lookup and
-- a row lock apiece.

CREATE TABLE batches (
    name         text PRIMARY KEY,
    state        text NOT NULL DEFAULT 'active' CHECK (state IN ('active', 'paused', 'cancelled')),
    pause_reason text,
    judge        text,
    profile      text,
    budget_usd   double precision,
    sealed       boolean NOT NULL DEFAULT false,
    -- Sealed while jobs may be in the broker, and when the marker behind them was sent or seen.
    in_broker    boolean NOT NULL DEFAULT false,
    marked_at    timestamptz,
    -- The count of endings that the last `batch.done` told of.
    announced    bigint NOT NULL DEFAULT -1,
    -- While the batch's own judge is down, none of its jobs is fed to the broker.
    held_until   timestamptz,
    created_at   timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE jobs (
    job            bigserial PRIMARY KEY,
    batch          text NOT NULL,
    id             text COLLATE "C" NOT NULL,
    content_sha256 text NOT NULL,
    -- False for what could be read of an invalid job. A valid one may take over its key.
    valid          boolean NOT NULL,
    priority       text NOT NULL,
    owner          text,
    traceparent    text,
    created_at     timestamptz NOT NULL DEFAULT now(),
    -- The job as JSON; bytes, because text cannot hold NUL. Null is the tombstone of an erased job.
    body           bytea,
    UNIQUE (batch, id)
) WITH (toast_tuple_target = 4080);
CREATE INDEX jobs_by_owner ON jobs (owner) WHERE owner IS NOT NULL;

-- The unfinished jobs.
CREATE TABLE runs (
    job        bigint PRIMARY KEY,
    batch      text NOT NULL,
    priority   text NOT NULL,
    -- waiting: has no message yet. sent: has one in the broker. retrying: waits for `due_at`.
    stage      text NOT NULL CHECK (stage IN ('waiting', 'sent', 'running', 'retrying')),
    -- When a retry is due, or when the message was sent.
    due_at     timestamptz,
    expires_at timestamptz,
    revision   integer NOT NULL DEFAULT 1,
    -- A replay's choice, which wins over the batch's.
    judge      text,
    profile    text,
    -- The run is leased for as long as this worker's lease lasts.
    worker     uuid,
    -- The fencing token: only the claim that set it can end the run.
    token      bigint,
    -- Failures that were the job's own.
    attempts   integer NOT NULL DEFAULT 0,
    -- Workers that died holding it, and how many of those ran nothing else.
    crashes    integer NOT NULL DEFAULT 0,
    kills      integer NOT NULL DEFAULT 0,
    -- Set once a suspect begins to run: whether its worker runs nothing else.
    alone      boolean
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX runs_by_stage ON runs (stage, priority, batch, job);
CREATE INDEX runs_by_expiry ON runs (expires_at) WHERE expires_at IS NOT NULL;

-- The finished jobs. The other columns repeat what listings need of `report`.
CREATE TABLE reports (
    job          bigint PRIMARY KEY,
    batch        text NOT NULL,
    revision     integer NOT NULL,
    state        text NOT NULL,
    verdict      text NOT NULL,
    content_type text,
    -- Why it waits for a person; null when it does not.
    review       text CHECK (review IN ('flagged', 'sampled')),
    -- The event that told of this ending.
    event        bigint NOT NULL,
    ended_at     timestamptz NOT NULL DEFAULT now(),
    -- Not jsonb, which cannot hold NUL and reorders keys.
    report       json NOT NULL
) WITH (toast_tuple_target = 4080);
CREATE INDEX reports_to_review ON reports (job) WHERE review IS NOT NULL;

-- The audit: one row for each call to a judge. It holds no text, so erasing leaves it whole.
CREATE TABLE calls (
    job                 bigint NOT NULL,
    call                uuid NOT NULL,
    batch               text NOT NULL,
    id                  text NOT NULL,
    generation_id       text,
    revision            integer NOT NULL,
    at                  timestamptz NOT NULL DEFAULT now(),
    "check"             text NOT NULL,
    attempt             integer NOT NULL,
    repair              boolean NOT NULL,
    judge               text NOT NULL,
    model               text,
    prompt_version      text NOT NULL,
    text_sha256         text NOT NULL,
    evidence_sha256     text,
    result              text NOT NULL,
    latency_ms          bigint NOT NULL,
    input_tokens        bigint NOT NULL,
    cached_input_tokens bigint NOT NULL,
    cache_write_tokens  bigint NOT NULL,
    output_tokens       bigint NOT NULL,
    reasoning_tokens    bigint NOT NULL,
    cost_usd            double precision,
    PRIMARY KEY (job, call)
);

CREATE FUNCTION refuse_update() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'rows of % are never updated', TG_TABLE_NAME;
END $$;
CREATE TRIGGER never_updated BEFORE UPDATE ON calls EXECUTE FUNCTION refuse_update();

-- What each call answered, which may quote the job. The valid ones are the reply cache.
CREATE TABLE replies (
    job       bigint NOT NULL,
    call      uuid NOT NULL,
    cache_key uuid,
    reply     bytea,
    -- A JSON array of what was wrong.
    errors    text,
    PRIMARY KEY (job, call)
) WITH (toast_tuple_target = 4080);
CREATE INDEX replies_by_request ON replies (cache_key) WHERE cache_key IS NOT NULL;

CREATE TABLE events (
    event       bigserial PRIMARY KEY,
    id          uuid NOT NULL,
    at          timestamptz NOT NULL DEFAULT now(),
    routing_key text NOT NULL,
    batch       text,
    job         bigint,
    body        json NOT NULL
);
CREATE INDEX events_by_time ON events USING brin (at) WITH (autosummarize = on);

-- The events that the broker has not yet confirmed.
CREATE TABLE outbox (
    event  bigint PRIMARY KEY,
    -- Whoever is publishing it pushes this ahead, so that no lock is held meanwhile.
    due_at timestamptz NOT NULL,
    -- For a dead letter, what goes to `veriqueue.dead` as well.
    notice text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);

CREATE TABLE dead_letters (
    letter      uuid PRIMARY KEY,
    state       text NOT NULL DEFAULT 'open'
                CHECK (state IN ('open', 'replayed', 'discarded', 'decided')),
    -- The job that it ended; null for a message that ended none.
    job         bigint,
    batch       text,
    id          text,
    owner       text,
    reason      text NOT NULL,
    message     text NOT NULL,
    -- The message without its particulars, to group by.
    cause       text NOT NULL,
    -- The queue, or the file and line, that it came from.
    place       text,
    created_at  timestamptz NOT NULL DEFAULT now(),
    closed_at   timestamptz,
    -- What came, where `jobs` does not hold it.
    body        bytea,
    body_sha256 text
) WITH (toast_tuple_target = 512);
CREATE INDEX dead_letters_by_job ON dead_letters (job) WHERE job IS NOT NULL;
CREATE INDEX dead_letters_by_body ON dead_letters (body_sha256) WHERE body_sha256 IS NOT NULL;

-- What people did: replays, discards, decisions, pauses.
CREATE TABLE actions (
    action_no bigserial PRIMARY KEY,
    at        timestamptz NOT NULL DEFAULT now(),
    actor     text NOT NULL,
    action    text NOT NULL,
    batch     text,
    job       bigint,
    letter    uuid,
    note      text
);
CREATE INDEX actions_by_job ON actions (job) WHERE job IS NOT NULL;

CREATE TABLE workers (
    worker      uuid PRIMARY KEY,
    name        text NOT NULL,
    judge       text NOT NULL,
    concurrency integer NOT NULL,
    in_flight   integer NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT now(),
    seen_at     timestamptz NOT NULL,
    lease_until timestamptz NOT NULL
);

-- The judges that a worker has stopped using until they answer a probe.
CREATE TABLE outages (
    judge   text NOT NULL,
    worker  uuid NOT NULL,
    message text NOT NULL,
    since   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (judge, worker)
);

-- The most that each call in flight may cost a batch with a budget. A call that is never heard of
-- again may have been paid for, so its row stays.
CREATE TABLE reservations (
    call   uuid PRIMARY KEY,
    batch  text NOT NULL,
    worker uuid,
    usd    double precision NOT NULL
);

-- When each provider's rate limit next has room. A crash may forget it harmlessly.
CREATE UNLOGGED TABLE rate_limits (
    provider text PRIMARY KEY,
    free_at  timestamptz NOT NULL
);

-- Counts by batch, so that nothing need scan a million jobs. Triggers append changes to `tallies`,
-- where writers never wait for each other, and workers fold them into `totals`. Read `counts`.
CREATE TABLE tallies (
    bucket text NOT NULL,
    batch  text NOT NULL,
    amount numeric NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);

CREATE TABLE totals (LIKE tallies, PRIMARY KEY (bucket, batch)) WITH (fillfactor = 50);
CREATE INDEX totals_by_batch ON totals (batch);

CREATE VIEW counts AS SELECT * FROM totals UNION ALL SELECT * FROM tallies;

CREATE FUNCTION tally_runs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO tallies
        SELECT stage || '.' || priority, batch, count(*) FROM added GROUP BY stage, priority, batch;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO tallies
        SELECT stage || '.' || priority, batch, -count(*) FROM removed GROUP BY stage, priority, batch;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_insert AFTER INSERT ON runs
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION tally_runs();
CREATE TRIGGER tally_update AFTER UPDATE ON runs
    REFERENCING NEW TABLE AS added OLD TABLE AS removed EXECUTE FUNCTION tally_runs();
CREATE TRIGGER tally_delete AFTER DELETE ON runs
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION tally_runs();

-- A done job counts under its verdict, any other under its state. `endings` only ever rises.
CREATE FUNCTION tally_reports() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO tallies
        SELECT CASE state WHEN 'done' THEN verdict ELSE state END, batch, count(*)
        FROM added GROUP BY 1, 2
        UNION ALL
        SELECT 'endings', batch, count(*) FROM added WHERE TG_OP = 'INSERT' GROUP BY batch;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO tallies
        SELECT CASE state WHEN 'done' THEN verdict ELSE state END, batch, -count(*)
        FROM removed GROUP BY 1, 2;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_insert AFTER INSERT ON reports
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION tally_reports();
CREATE TRIGGER tally_update AFTER UPDATE ON reports
    REFERENCING NEW TABLE AS added OLD TABLE AS removed EXECUTE FUNCTION tally_reports();
CREATE TRIGGER tally_delete AFTER DELETE ON reports
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION tally_reports();

CREATE FUNCTION tally_calls() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tallies
    SELECT bucket, batch, amount
    FROM (
        SELECT batch, count(*) AS calls, count(*) - count(cost_usd) AS unpriced,
               sum(input_tokens) AS input, sum(output_tokens) AS output, sum(cost_usd)::numeric AS usd
        FROM added WHERE result <> 'cached' GROUP BY batch
    ) AS sums,
    LATERAL (
        VALUES ('calls', calls), ('unpriced_calls', unpriced), ('input_tokens', input),
               ('output_tokens', output), ('cost_usd', usd)
    ) AS buckets (bucket, amount)
    WHERE amount <> 0;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_insert AFTER INSERT ON calls
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION tally_calls();
