-- The job that `batch recheck` first copied this one from. It may have been pruned since.
ALTER TABLE jobs ADD COLUMN origin bigint;
CREATE INDEX jobs_by_origin ON jobs (origin) WHERE origin IS NOT NULL;

ALTER TABLE dead_letters
    -- The same, for a copy whose id was taken.
    ADD COLUMN origin bigint,
    -- How a bad row's file was read, so that the mended row is read in the same way.
    ADD COLUMN read_with text;
CREATE INDEX dead_letters_by_origin ON dead_letters (origin) WHERE origin IS NOT NULL;

-- Earlier copies are known by the audit of their recheck. One is told from another job of its id by the
-- hash of its text, since the rest may have been read differently.
UPDATE jobs AS copy SET origin = original.job
FROM actions, jobs AS original
WHERE action = 'recheck' AND copy.batch = actions.batch AND copy.created_at <= actions.at
  AND original.batch = substr(note, length('of ') + 1) AND original.id = copy.id AND original.job < copy.job
  AND (
      SELECT count(DISTINCT replace(report::text, '\u0000', '\u0020')::json ->> 'text_sha256') < 2
      FROM reports WHERE job IN (copy.job, original.job)
  );

-- The last revision of each key whose job was pruned. Consumers keep the highest revision of a key, so
-- a new job under it must start above that. Two keys with one hash only start higher than they need to.
CREATE TABLE past_revisions (
    key_hash bigint PRIMARY KEY,
    revision integer NOT NULL
);

CREATE FUNCTION hash_of_key(batch text, id text) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN hashtextextended(id COLLATE "C", hashtextextended(batch COLLATE "C", 0));

-- These two are bound to the table now, so they also work in a session that is confined to some batches.
-- Being volatile, this one sees a `prune` that its statement had to wait for.
CREATE FUNCTION first_revision(batch text, id text) RETURNS integer LANGUAGE sql VOLATILE
    RETURN 1 + coalesce((SELECT revision FROM past_revisions WHERE key_hash = hash_of_key(batch, id)), 0);

CREATE FUNCTION remember_revision(batch text, id text, last integer) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO past_revisions AS past VALUES (hash_of_key(batch, id), last)
    ON CONFLICT (key_hash) DO UPDATE SET revision = greatest(past.revision, excluded.revision);
END;
