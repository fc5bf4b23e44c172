-- A batch's reports are summed in parts, each of a range of job numbers. A batch's page adds up its
-- parts, and reads the reports only of those that have changed.
CREATE FUNCTION summary_part(job bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN job - job % 8192;

CREATE TABLE summaries (
    batch    text NOT NULL,
    -- The first job number of its range.
    part     bigint NOT NULL,
    -- The column whose groups these are, or '' for the part's totals.
    "column" text NOT NULL,
    -- JSON; not jsonb, which cannot hold NUL.
    counts   text NOT NULL,
    PRIMARY KEY (batch, part, "column")
);

-- The parts to sum again. Writers only append, so they never wait for each other or for a reader.
CREATE TABLE stale_summaries (
    mark        bigserial,
    batch       text NOT NULL,
    part        bigint NOT NULL,
    -- Whether the stored sums may hold something that has been erased or pruned since.
    is_revision boolean NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
CREATE INDEX stale_summaries_by_part ON stale_summaries (batch, part);

-- For a job that `submit --sample` drew, how much it counts beside the others.
CREATE TABLE sample_weights (
    job    bigint PRIMARY KEY,
    batch  text NOT NULL,
    weight double precision NOT NULL
);

CREATE FUNCTION mark_summaries_stale() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stale_summaries (batch, part, is_revision)
    SELECT DISTINCT batch, summary_part(job), TG_OP <> 'INSERT' FROM changed;
    RETURN NULL;
END $$;
CREATE TRIGGER stale_insert AFTER INSERT ON reports
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION mark_summaries_stale();
CREATE TRIGGER stale_update AFTER UPDATE ON reports
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION mark_summaries_stale();
CREATE TRIGGER stale_delete AFTER DELETE ON reports
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION mark_summaries_stale();
CREATE TRIGGER stale_insert AFTER INSERT ON sample_weights
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION mark_summaries_stale();
CREATE TRIGGER stale_update AFTER UPDATE ON sample_weights
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION mark_summaries_stale();
CREATE TRIGGER stale_delete AFTER DELETE ON sample_weights
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION mark_summaries_stale();

INSERT INTO stale_summaries (batch, part, is_revision)
SELECT DISTINCT batch, summary_part(job), false FROM reports;

-- Spot checks. Neither table holds any of a job's text.

-- A row for each batch that a draw is from, even if none of its texts was drawn.
CREATE TABLE draws (
    draw       text NOT NULL,
    batch      text NOT NULL,
    -- When the batch's last job had ended. The draw says nothing of later ones.
    ended_by   timestamptz NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (draw, batch)
);
CREATE INDEX draws_by_batch ON draws (batch);

-- Draws with the same `ended_by` are from the same jobs, so a text that is in several has one label.
CREATE TABLE drawn_texts (
    ticket      text PRIMARY KEY,
    draw        text NOT NULL,
    job         bigint NOT NULL,
    batch       text NOT NULL,
    ended_by    timestamptz NOT NULL,
    -- Both are null until somebody labels it.
    is_faulty   boolean,
    labelled_by text
);
CREATE INDEX drawn_texts_by_draw ON drawn_texts (draw);
CREATE INDEX drawn_texts_by_job ON drawn_texts (job);
CREATE INDEX drawn_texts_by_batch ON drawn_texts (batch, ended_by);
