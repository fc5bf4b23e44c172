-- Brings every row to one shape, and drops what let programs of different versions run side by side.
-- No worker is alive while this runs, because `migrate` refuses otherwise.

-- Workers

DELETE FROM workers;
ALTER TABLE workers ALTER COLUMN profiles SET NOT NULL;
-- An earlier worker that is started by mistake cannot register without the old name, and so takes no job.
ALTER TABLE workers RENAME COLUMN seen_at TO renewed_at;

ALTER TABLE couriers RENAME TO batch_pollers;

-- Jobs and runs

DROP TRIGGER guard ON runs;
DROP FUNCTION guard_run;
ALTER TABLE runs DROP COLUMN guarded;
ALTER TABLE jobs DROP COLUMN guarded;

ALTER TABLE jobs RENAME COLUMN reading TO reader_version;
UPDATE jobs SET reader_version = 1 WHERE reader_version IS NULL;
ALTER TABLE jobs ALTER COLUMN reader_version SET NOT NULL;

-- A run that waits for a provider's batch is `deferred`, since `deferred_at`. It is counted like any other.
DROP TRIGGER deferral_changed ON runs;
DROP TRIGGER deferral_ended ON runs;
DROP FUNCTION tally_deferral;
DELETE FROM tallies WHERE bucket = 'deferred';
DELETE FROM totals WHERE bucket = 'deferred';
ALTER TABLE runs
    DROP CONSTRAINT runs_stage_check,
    ADD CHECK (stage IN ('waiting', 'sent', 'running', 'retrying', 'deferred'));
UPDATE runs SET stage = 'deferred', due_at = NULL WHERE deferred_at IS NOT NULL AND stage = 'retrying';
UPDATE runs SET deferred_at = NULL WHERE deferred_at IS NOT NULL AND stage <> 'deferred';

-- A batch that waits for its `expected` jobs needs no marker.
UPDATE batches SET marked_at = NULL WHERE marked_at = 'infinity';

ALTER TABLE stirred RENAME TO done_candidates;
CREATE FUNCTION nominate_by_ending() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO done_candidates VALUES (NEW.batch);
    RETURN NULL;
END $$;
CREATE FUNCTION nominate_by_seal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO done_candidates VALUES (NEW.name);
    RETURN NULL;
END $$;
DROP TRIGGER stir ON totals;
DROP TRIGGER stir ON batches;
DROP FUNCTION stir_by_ending, stir_by_seal;
CREATE TRIGGER nominate AFTER INSERT OR UPDATE ON totals FOR EACH ROW
    WHEN (NEW.bucket = 'endings') EXECUTE FUNCTION nominate_by_ending();
CREATE TRIGGER nominate AFTER INSERT OR UPDATE OF sealed ON batches FOR EACH ROW
    WHEN (NEW.sealed) EXECUTE FUNCTION nominate_by_seal();

-- The statements that end a job and erase a letter now do this work themselves.
DROP TRIGGER call_back ON reports;
DROP TRIGGER erase_restated ON dead_letters;
DROP FUNCTION call_back, erase_restated;

-- Tokens

UPDATE tokens SET sha256 = substr(sha256, length('confined:') + 1) WHERE sha256 LIKE 'confined:%';
UPDATE sessions SET sha256 = substr(sha256, length('confined:') + 1) WHERE sha256 LIKE 'confined:%';

-- Decisions

-- Before a decision could be undone, each one overturned the one just before it.
UPDATE decisions SET overturned = decisions.revision - 1
FROM decisions AS earlier
WHERE decisions.overturned IS NULL AND earlier.job = decisions.job AND earlier.revision = decisions.revision - 1
  AND NOT EXISTS (SELECT FROM actions WHERE job = decisions.job AND action = 'undo');

-- Reports

-- Gives a report its `checked`, the `fields` of its job and its `decision`. JSON operators fail on an
-- escaped NUL, so a mark stands in for it meanwhile. The type json keeps the text of every other member.
CREATE FUNCTION completed_report(report json, checked text[], body bytea, decision text) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
    mark constant text := '\n5f0c1d6e-8a47-4b1c-9d52-nul';
    marked json := replace(report::text, '\u0000', mark)::json;
    fields text := '';
    members text;
BEGIN
    IF body IS NOT NULL AND report::text NOT LIKE '%"ignored_fields":[],"usage"%' THEN
        SELECT coalesce(string_agg(to_json(key) || ':' || value, ',' ORDER BY ordinality), '') INTO fields
        FROM json_each(replace(convert_from(body, 'UTF8'), '\u0000', mark)::json) WITH ORDINALITY
        WHERE key IN (SELECT json_array_elements_text(marked -> 'ignored_fields'));
    END IF;
    SELECT string_agg(to_json(key) || ':' || value, ',' ORDER BY ordinality) INTO members
    FROM json_each(marked) WITH ORDINALITY
    WHERE key NOT IN ('checked', 'fields', 'decision');
    members := concat_ws(',', members, '"checked":' || to_json(checked), '"fields":{' || fields || '}',
                         '"decision":' || to_json(decision));
    RETURN replace('{' || members || '}', mark, '\u0000')::json;
END $$;

-- No count changes, and the trigger would read every report twice more.
ALTER TABLE reports DISABLE TRIGGER tally_update;
UPDATE reports SET (checked, found, report) = (
    SELECT known.checked, known.found, completed_report(report, known.checked, known.body, known.decision)
    FROM (
        SELECT coalesce(checked, checks_in(report)) AS checked,
               coalesce(found, found_in(report)) AS found,
               (SELECT body FROM jobs WHERE job = reports.job) AS body,
               (SELECT decision FROM decisions WHERE job = reports.job AND revision = reports.revision) AS decision
        OFFSET 0
    ) AS known
)
WHERE checked IS NULL OR found IS NULL OR job IN (SELECT job FROM decisions);
ALTER TABLE reports ENABLE TRIGGER tally_update;
ALTER TABLE reports ALTER COLUMN checked SET NOT NULL, ALTER COLUMN found SET NOT NULL;

-- A done job counts under its verdict, and any other under its state. Each also counts under
-- `checked:NAME` for each of its checks. `endings` only ever rises.
CREATE OR REPLACE FUNCTION tally_reports() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO tallies
        SELECT CASE state WHEN 'done' THEN verdict ELSE state END, batch, count(*) FROM added GROUP BY 1, 2
        UNION ALL
        SELECT 'checked:' || name, batch, count(*) FROM added, unnest(checked) AS name GROUP BY 1, 2
        UNION ALL
        SELECT 'endings', batch, count(*) FROM added WHERE TG_OP = 'INSERT' GROUP BY batch;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO tallies
        SELECT CASE state WHEN 'done' THEN verdict ELSE state END, batch, -count(*) FROM removed GROUP BY 1, 2
        UNION ALL
        SELECT 'checked:' || name, batch, -count(*) FROM removed, unnest(checked) AS name GROUP BY 1, 2;
    END IF;
    RETURN NULL;
END $$;

DROP FUNCTION completed_report, checks_in, found_in;
