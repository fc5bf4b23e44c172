-- Each judge's `daily_usd`, as the worker that started last has it. Whoever sets money aside under a
-- cap locks its row.
CREATE TABLE daily_caps (
    judge      text PRIMARY KEY,
    usd        double precision NOT NULL,
    -- When a worker whose settings have a cap for this judge last said so.
    seen_at    timestamptz NOT NULL DEFAULT now(),
    -- The last day on which a call did not fit, and the most that this call could have cost.
    refused_on date,
    refused_usd double precision
);

-- What each judge has cost on each day. A trigger appends, so that writers never wait for each
-- other, and a worker folds the rows. It names no batch, so pruning one gives no money back.
CREATE TABLE spending (
    judge text NOT NULL,
    day   date NOT NULL,
    usd   double precision NOT NULL
);

CREATE FUNCTION utc_day(at timestamptz) RETURNS date LANGUAGE sql IMMUTABLE
    RETURN (at AT TIME ZONE 'UTC')::date;

CREATE FUNCTION add_spending() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO spending SELECT judge, utc_day(at), sum(cost_usd) FROM added WHERE cost_usd > 0 GROUP BY 1, 2;
    RETURN NULL;
END $$;
CREATE TRIGGER add_spending AFTER INSERT ON calls
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION add_spending();

INSERT INTO spending SELECT judge, utc_day(at), sum(cost_usd) FROM calls
WHERE utc_day(at) = utc_day(now()) AND cost_usd > 0 GROUP BY 1, 2;

-- A reservation now counts against its judge's cap as well as its batch's budget.
ALTER TABLE reservations
    ADD COLUMN judge text,
    ADD COLUMN made_on date NOT NULL DEFAULT utc_day(now());

-- The risk of a report, or -1 if it has none. A JSON operator fails on an escaped NUL.
CREATE FUNCTION risk_in(report json) RETURNS double precision LANGUAGE sql IMMUTABLE
    RETURN coalesce((replace(report::text, '\u0000', '\u0020')::json ->> 'risk')::float8, -1);
CREATE INDEX reports_to_review_by_risk ON reports ((-risk_in(report)), job) WHERE review IS NOT NULL;
