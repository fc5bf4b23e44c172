-- The tables of the API, the console and webhooks. Workers write to none of them.

CREATE TABLE tokens (
    id         uuid PRIMARY KEY,
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('submit', 'read', 'operate')),
    sha256     text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

CREATE TABLE sessions (
    sha256     text PRIMARY KEY,
    token      uuid NOT NULL REFERENCES tokens,
    expires_at timestamptz NOT NULL
);

-- A decision stands for as long as its revision is the report's.
CREATE TABLE decisions (
    job      bigint NOT NULL,
    revision integer NOT NULL,
    decision text NOT NULL CHECK (decision IN ('approve', 'reject')),
    actor    text NOT NULL,
    note     text,
    at       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (job, revision)
);

CREATE TABLE webhooks (
    id          uuid PRIMARY KEY,
    url         text NOT NULL,
    events      text[] NOT NULL,
    -- Signing needs the key itself, so it cannot be hashed.
    key         bytea NOT NULL,
    -- Each event up to this one that passes the filter has a delivery.
    after_event bigint NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    disabled_at timestamptz
);

-- The body stays in `events`, so erasing finds no further copy here.
CREATE TABLE deliveries (
    delivery bigserial PRIMARY KEY,
    webhook  uuid NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event    bigint NOT NULL,
    state    text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'failed')),
    attempts integer NOT NULL DEFAULT 0,
    -- Whoever is sending it pushes this ahead, so that no lock is held meanwhile.
    due_at   timestamptz NOT NULL DEFAULT now(),
    status   integer,
    error    text,
    UNIQUE (event, webhook)
);
CREATE INDEX deliveries_due ON deliveries (webhook, due_at) WHERE state = 'pending';

-- How far the servers have read the event log for trends, and what the rate-shift detectors know.
CREATE TABLE watch (
    single      boolean PRIMARY KEY DEFAULT true CHECK (single),
    after_event bigint NOT NULL,
    detectors   text NOT NULL
);
INSERT INTO watch (after_event, detectors) VALUES (0, '{}');

CREATE TABLE trends (
    minute  timestamptz NOT NULL,
    measure text NOT NULL,
    label   text NOT NULL,
    amount  bigint NOT NULL,
    PRIMARY KEY (minute, measure, label)
);

-- The events that are alerts. An index on `events` would cost the workers a write for each job.
CREATE TABLE alerts (event bigint PRIMARY KEY);
