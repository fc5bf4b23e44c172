CREATE FUNCTION public.refuse_update() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'rows of % are never updated', TG_TABLE_NAME;
END $$;
CREATE FUNCTION public.tally_calls() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.tally_reports() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.tally_runs() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.actions (
    action_no bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    batch text,
    job bigint,
    letter uuid,
    note text
);
CREATE SEQUENCE public.actions_action_no_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.actions_action_no_seq OWNED BY public.actions.action_no;
CREATE TABLE public.alerts (
    event bigint NOT NULL
);
CREATE TABLE public.batches (
    name text NOT NULL,
    state text DEFAULT 'active'::text NOT NULL,
    pause_reason text,
    judge text,
    profile text,
    budget_usd double precision,
    sealed boolean DEFAULT false NOT NULL,
    in_broker boolean DEFAULT false NOT NULL,
    marked_at timestamp with time zone,
    announced bigint DEFAULT '-1'::integer NOT NULL,
    held_until timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT batches_state_check CHECK ((state = ANY (ARRAY['active'::text, 'paused'::text, 'cancelled'::text])))
);
CREATE TABLE public.calls (
    job bigint NOT NULL,
    call uuid NOT NULL,
    batch text NOT NULL,
    id text NOT NULL,
    generation_id text,
    revision integer NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    "check" text NOT NULL,
    attempt integer NOT NULL,
    repair boolean NOT NULL,
    judge text NOT NULL,
    model text,
    prompt_version text NOT NULL,
    text_sha256 text NOT NULL,
    evidence_sha256 text,
    result text NOT NULL,
    latency_ms bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cached_input_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    reasoning_tokens bigint NOT NULL,
    cost_usd double precision
);
CREATE TABLE public.tallies (
    bucket text NOT NULL,
    batch text NOT NULL,
    amount numeric NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', vacuum_truncate=off);
CREATE TABLE public.totals (
    bucket text NOT NULL,
    batch text NOT NULL,
    amount numeric NOT NULL
)
WITH (fillfactor='50');
CREATE VIEW public.counts AS
 SELECT totals.bucket,
    totals.batch,
    totals.amount
   FROM public.totals
UNION ALL
 SELECT tallies.bucket,
    tallies.batch,
    tallies.amount
   FROM public.tallies;
CREATE TABLE public.dead_letters (
    letter uuid NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    job bigint,
    batch text,
    id text,
    owner text,
    reason text NOT NULL,
    message text NOT NULL,
    cause text NOT NULL,
    place text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    closed_at timestamp with time zone,
    body bytea,
    body_sha256 text,
    CONSTRAINT dead_letters_state_check CHECK ((state = ANY (ARRAY['open'::text, 'replayed'::text, 'discarded'::text, 'decided'::text])))
)
WITH (toast_tuple_target='512');
CREATE TABLE public.decisions (
    job bigint NOT NULL,
    revision integer NOT NULL,
    decision text NOT NULL,
    actor text NOT NULL,
    note text,
    at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT decisions_decision_check CHECK ((decision = ANY (ARRAY['approve'::text, 'reject'::text])))
);
CREATE TABLE public.deliveries (
    delivery bigint NOT NULL,
    webhook uuid NOT NULL,
    event bigint NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    status integer,
    error text,
    CONSTRAINT deliveries_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'delivered'::text, 'failed'::text])))
);
CREATE SEQUENCE public.deliveries_delivery_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.deliveries_delivery_seq OWNED BY public.deliveries.delivery;
CREATE TABLE public.events (
    event bigint NOT NULL,
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    routing_key text NOT NULL,
    batch text,
    job bigint,
    body json NOT NULL
);
CREATE SEQUENCE public.events_event_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.events_event_seq OWNED BY public.events.event;
CREATE TABLE public.jobs (
    job bigint NOT NULL,
    batch text NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    content_sha256 text NOT NULL,
    valid boolean NOT NULL,
    priority text NOT NULL,
    owner text,
    traceparent text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    body bytea
)
WITH (toast_tuple_target='4080');
CREATE SEQUENCE public.jobs_job_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_job_seq OWNED BY public.jobs.job;
CREATE TABLE public.outages (
    judge text NOT NULL,
    worker uuid NOT NULL,
    message text NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.outbox (
    event bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    notice text
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', vacuum_truncate=off);
CREATE UNLOGGED TABLE public.rate_limits (
    provider text NOT NULL,
    free_at timestamp with time zone NOT NULL
);
CREATE TABLE public.replies (
    job bigint NOT NULL,
    call uuid NOT NULL,
    cache_key uuid,
    reply bytea,
    errors text
)
WITH (toast_tuple_target='4080');
CREATE TABLE public.reports (
    job bigint NOT NULL,
    batch text NOT NULL,
    revision integer NOT NULL,
    state text NOT NULL,
    verdict text NOT NULL,
    content_type text,
    review text,
    event bigint NOT NULL,
    ended_at timestamp with time zone DEFAULT now() NOT NULL,
    report json NOT NULL,
    CONSTRAINT reports_review_check CHECK ((review = ANY (ARRAY['flagged'::text, 'sampled'::text])))
)
WITH (toast_tuple_target='4080');
CREATE TABLE public.reservations (
    call uuid NOT NULL,
    batch text NOT NULL,
    worker uuid,
    usd double precision NOT NULL
);
CREATE TABLE public.runs (
    job bigint NOT NULL,
    batch text NOT NULL,
    priority text NOT NULL,
    stage text NOT NULL,
    due_at timestamp with time zone,
    expires_at timestamp with time zone,
    revision integer DEFAULT 1 NOT NULL,
    judge text,
    profile text,
    worker uuid,
    token bigint,
    attempts integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    kills integer DEFAULT 0 NOT NULL,
    alone boolean,
    CONSTRAINT runs_stage_check CHECK ((stage = ANY (ARRAY['waiting'::text, 'sent'::text, 'running'::text, 'retrying'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.sessions (
    sha256 text NOT NULL,
    token uuid NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.tokens (
    id uuid NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    sha256 text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone,
    CONSTRAINT tokens_role_check CHECK ((role = ANY (ARRAY['submit'::text, 'read'::text, 'operate'::text])))
);
CREATE TABLE public.trends (
    minute timestamp with time zone NOT NULL,
    measure text NOT NULL,
    label text NOT NULL,
    amount bigint NOT NULL
);
CREATE TABLE public.watch (
    single boolean DEFAULT true NOT NULL,
    after_event bigint NOT NULL,
    detectors text NOT NULL,
    CONSTRAINT watch_single_check CHECK (single)
);
CREATE TABLE public.webhooks (
    id uuid NOT NULL,
    url text NOT NULL,
    events text[] NOT NULL,
    key bytea NOT NULL,
    after_event bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    disabled_at timestamp with time zone
);
CREATE TABLE public.workers (
    worker uuid NOT NULL,
    name text NOT NULL,
    judge text NOT NULL,
    concurrency integer NOT NULL,
    in_flight integer NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    lease_until timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.actions ALTER COLUMN action_no SET DEFAULT nextval('public.actions_action_no_seq'::regclass);
ALTER TABLE ONLY public.deliveries ALTER COLUMN delivery SET DEFAULT nextval('public.deliveries_delivery_seq'::regclass);
ALTER TABLE ONLY public.events ALTER COLUMN event SET DEFAULT nextval('public.events_event_seq'::regclass);
ALTER TABLE ONLY public.jobs ALTER COLUMN job SET DEFAULT nextval('public.jobs_job_seq'::regclass);
INSERT INTO public._sqlx_migrations VALUES
	(1, 'fleet', '2026-12-25 17:33:02.711851+00', true, '\xc65bb21df0d336a8b875ddbda5738d32f320e6743290aa6c9ff8e00b4571a1a4c9d528dbe1125e21b2d785c53b96a6e1', 212573104),
	(2, 'server', '2026-12-25 17:33:02.927872+00', true, '\x4d5d7f84d7cc49e98a296aa5a52ef212dd3203a1d584792bc4b93c4bf5ba7aa9128952afa050009f64d01be56b81e7d5', 88114900);
INSERT INTO public.actions VALUES
	(1, '2026-12-25 17:33:12.223955+00', 'operator', 'erase', 'old', 6, NULL, NULL),
	(2, '2026-12-25 17:33:12.817949+00', 'operator', 'approve', 'old', 5, NULL, NULL);
INSERT INTO public.batches VALUES
	('old', 'active', NULL, NULL, NULL, NULL, true, false, NULL, 11, NULL, '2026-12-25 17:33:03.392675+00'),
	('open', 'active', NULL, NULL, NULL, NULL, true, false, NULL, -1, NULL, '2026-12-25 17:33:13.652614+00');
INSERT INTO public.calls VALUES
	(2, '01a2ae43-7f29-75c5-82ee-7834434091ac', 'old', 'grounded', NULL, 1, '2026-12-25 17:33:08.781075+00', 'grounding', 1, false, 'openai:scripted', 'scripted', 'df4d79950572', 'fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b', 'fd67187ef0b6f83a42998e4b36107824a937e3f999d52ac4cd859bd17b912986', 'valid', 15, 900, 0, 0, 30, 0, NULL),
	(2, '01a2ae43-7f44-73c9-ac43-bf37ba415ca8', 'old', 'grounded', NULL, 1, '2026-12-25 17:33:08.850734+00', 'contradiction', 1, false, 'openai:scripted', 'scripted', '3e568528a549', 'fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b', 'fd67187ef0b6f83a42998e4b36107824a937e3f999d52ac4cd859bd17b912986', 'valid', 44, 900, 0, 0, 30, 0, NULL),
	(6, '01a2ae43-7f4e-7674-b804-65b52e758f03', 'old', 'erased', NULL, 1, '2026-12-25 17:33:08.850734+00', 'contradiction', 1, false, 'openai:scripted', 'scripted', '3e568528a549', '6f58a7623963538dbefa38678f970b43c50f6b65b49eff214bc0ba31c8cbc536', NULL, 'valid', 12, 900, 0, 0, 30, 0, NULL),
	(3, '01a2ae43-7f58-7027-b636-64ed8469756e', 'old', 'documents', NULL, 1, '2026-12-25 17:33:08.850734+00', 'contradiction', 1, false, 'openai:scripted', 'scripted', '3e568528a549', 'fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b', NULL, 'valid', 12, 900, 0, 0, 30, 0, NULL),
	(5, '01a2ae43-7f5a-71fb-9b0a-a14f92dd1a0a', 'old', '83d14907aca20bb199161efa8e7ae47a', NULL, 1, '2026-12-25 17:33:08.850734+00', 'contradiction', 1, false, 'openai:scripted', 'scripted', '3e568528a549', '3dab50e9beb61ec220d978a8b979f0593bb99abac703f6908609ec3dfffb4d54', NULL, 'valid', 17, 900, 0, 0, 30, 0, NULL),
	(1, '01a2ae43-7f61-7609-b406-f7aa457decdc', 'old', 'plain', NULL, 1, '2026-12-25 17:33:08.850734+00', 'contradiction', 1, false, 'openai:scripted', 'scripted', '3e568528a549', '26807498437bc4093727d2ffcc17dd25237d573ac6e5f0fb65a9764f637a3c29', NULL, 'valid', 20, 900, 0, 0, 30, 0, NULL),
	(4, '01a2ae43-7f62-724c-b5c1-537d48b2bc29', 'old', 'ed7d8cf4cff0f06200dba0cfcff2dbc4', NULL, 1, '2026-12-25 17:33:08.850734+00', 'contradiction', 1, false, 'openai:scripted', 'scripted', '3e568528a549', 'fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b', NULL, 'valid', 22, 900, 0, 0, 30, 0, NULL),
	(9, '01a2ae43-7f70-774e-a263-55791db5cac9', 'old', '9968a566676a36b638c2f0129e6094ae', NULL, 1, '2026-12-25 17:33:08.888508+00', 'contradiction', 1, false, 'openai:scripted', 'scripted', '3e568528a549', 'fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b', NULL, 'valid', 25, 900, 0, 0, 30, 0, NULL);
INSERT INTO public.dead_letters VALUES
	('01a2ae43-68b9-76f4-989d-5c9117abf2fd', 'open', 7, 'old', '79dd6b4bf9ec2c95fd6eadb205b0d885', NULL, 'invalid_job', 'rows.jsonl, line 6: `text` is missing or blank', '`text` is missing or blank', 'rows.jsonl, line 6', '2026-12-25 17:33:03.730209+00', NULL, '\x7b22616e73776572223a202220222c202261726561223a2022626c616e6b227d', '28582fe5914a4fd907f47396c5af28522f6aae9a08b32c8cb3593b75a0089309'),
	('01a2ae43-68b9-76f4-989d-5c92ac2d96b8', 'open', 8, 'old', '62b8125a6f6d924ec53345b5fcd58ca3', NULL, 'invalid_job', 'rows.jsonl, line 7: not a JSON object', 'not a JSON object', 'rows.jsonl, line 7', '2026-12-25 17:33:03.761913+00', NULL, '\x6e6f74204a534f4e', '62b8125a6f6d924ec53345b5fcd58ca3ed3f5e7d51e2e146e5f1346508acce69'),
	('01a2ae43-6e55-7113-8f06-df96fab6e719', 'open', 10, 'old', 'ac27a9d4b0f204f044153244bfd6bf42', NULL, 'invalid_job', 'rows.csv, line 3: `text` is missing or blank', '`text` is missing or blank', 'rows.csv, line 3', '2026-12-25 17:33:05.081733+00', NULL, '\x2c44656c69766572792074616b6573203320646179732e2c', '0f03cda58794a5cf956e174159637fffab7bb27a973443830cd2bd70025f72a4'),
	('01a2ae43-6e55-7113-8f06-df97c5464c99', 'open', 11, 'old', 'ab6bcbe1cede413c93f6653d09ca8c78', NULL, 'invalid_job', 'rows.csv, line 4: `checks` item 0 is wrong: `no` is not one of contradiction, drift, grounding', '`checks` item N is wrong: `no` is not one of contradiction, drift, grounding', 'rows.csv, line 4', '2026-12-25 17:33:05.099799+00', NULL, '\x497420697320226f70656e222c6c6174652c6e6f2c', 'a9ee33f4c4e3f3b1b657cc3a6bfd8382fb081602ef6738d7bb7eefaec4aff65b');
INSERT INTO public.decisions VALUES
	(5, 2, 'approve', 'operator', NULL, '2026-12-25 17:33:12.817949+00');
INSERT INTO public.events VALUES
	(1, '01a2ae43-6b77-760e-b9df-b53e769f7be6', '2026-12-25 17:33:03.730209+00', 'job.dead.review.bulk', 'old', 7, '{"specversion":"1.0","id":"01a2ae43-6b77-760e-b9df-b53e769f7be6","source":"urn:veriqueue","type":"veriqueue.job.dead","subject":"79dd6b4bf9ec2c95fd6eadb205b0d885","time":"2026-12-25T17:33:03.735881990Z","datacontenttype":"application/json","data":{"id":"79dd6b4bf9ec2c95fd6eadb205b0d885","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":{"reason":"invalid_job"},"content_type":null,"generation_id":null,"metadata":{}}}'),
	(2, '01a2ae43-6b94-71ab-91a8-510fc949c706', '2026-12-25 17:33:03.761913+00', 'job.dead.review.bulk', 'old', 8, '{"specversion":"1.0","id":"01a2ae43-6b94-71ab-91a8-510fc949c706","source":"urn:veriqueue","type":"veriqueue.job.dead","subject":"62b8125a6f6d924ec53345b5fcd58ca3","time":"2026-12-25T17:33:03.764390539Z","datacontenttype":"application/json","data":{"id":"62b8125a6f6d924ec53345b5fcd58ca3","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":{"reason":"invalid_job"},"content_type":null,"generation_id":null,"metadata":{}}}'),
	(3, '01a2ae43-70be-776e-97ac-261561832fe2', '2026-12-25 17:33:05.081733+00', 'job.dead.review.bulk', 'old', 10, '{"specversion":"1.0","id":"01a2ae43-70be-776e-97ac-261561832fe2","source":"urn:veriqueue","type":"veriqueue.job.dead","subject":"ac27a9d4b0f204f044153244bfd6bf42","time":"2026-12-25T17:33:05.086228662Z","datacontenttype":"application/json","data":{"id":"ac27a9d4b0f204f044153244bfd6bf42","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":{"reason":"invalid_job"},"content_type":null,"generation_id":null,"metadata":{}}}'),
	(4, '01a2ae43-70ce-76e2-8d7f-ba1338d44d65', '2026-12-25 17:33:05.099799+00', 'job.dead.review.bulk', 'old', 11, '{"specversion":"1.0","id":"01a2ae43-70ce-76e2-8d7f-ba1338d44d65","source":"urn:veriqueue","type":"veriqueue.job.dead","subject":"ab6bcbe1cede413c93f6653d09ca8c78","time":"2026-12-25T17:33:05.102326735Z","datacontenttype":"application/json","data":{"id":"ab6bcbe1cede413c93f6653d09ca8c78","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":{"reason":"invalid_job"},"content_type":null,"generation_id":null,"metadata":{}}}'),
	(5, '01a2ae43-7f45-72a7-ad4f-27a9a628f12a', '2026-12-25 17:33:08.850734+00', 'job.done.pass.bulk', 'old', 2, '{"specversion":"1.0","id":"01a2ae43-7f45-72a7-ad4f-27a9a628f12a","source":"urn:veriqueue","type":"veriqueue.job.done","subject":"grounded","time":"2026-12-25T17:33:08.805385265Z","datacontenttype":"application/json","data":{"id":"grounded","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":null,"content_type":null,"generation_id":null,"metadata":{}}}'),
	(7, '01a2ae43-7f59-7114-ac7e-d80dc3d253b9', '2026-12-25 17:33:08.850734+00', 'job.done.pass.bulk', 'old', 3, '{"specversion":"1.0","id":"01a2ae43-7f59-7114-ac7e-d80dc3d253b9","source":"urn:veriqueue","type":"veriqueue.job.done","subject":"documents","time":"2026-12-25T17:33:08.825157528Z","datacontenttype":"application/json","data":{"id":"documents","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":null,"content_type":null,"generation_id":null,"metadata":{}}}'),
	(8, '01a2ae43-7f5b-73c0-ac32-ebb867c42a7d', '2026-12-25 17:33:08.850734+00', 'job.done.block.bulk', 'old', 5, '{"specversion":"1.0","id":"01a2ae43-7f5b-73c0-ac32-ebb867c42a7d","source":"urn:veriqueue","type":"veriqueue.job.done","subject":"83d14907aca20bb199161efa8e7ae47a","time":"2026-12-25T17:33:08.827398191Z","datacontenttype":"application/json","data":{"id":"83d14907aca20bb199161efa8e7ae47a","batch":"old","revision":1,"state":"done","verdict":"block","serve":false,"disposition":"flagged","findings":{"total":1,"minor":0,"major":0,"critical":1},"error":null,"content_type":null,"generation_id":null,"metadata":{"nul":"\u0000"}}}'),
	(9, '01a2ae43-7f61-7609-b406-f7aba8d8ea44', '2026-12-25 17:33:08.850734+00', 'job.done.pass.bulk', 'old', 1, '{"specversion":"1.0","id":"01a2ae43-7f61-7609-b406-f7aba8d8ea44","source":"urn:veriqueue","type":"veriqueue.job.done","subject":"plain","time":"2026-12-25T17:33:08.833523278Z","datacontenttype":"application/json","data":{"id":"plain","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":null,"content_type":null,"generation_id":null,"metadata":{}}}'),
	(10, '01a2ae43-7f63-777b-bb99-92c02acb1de3', '2026-12-25 17:33:08.850734+00', 'job.done.pass.bulk', 'old', 4, '{"specversion":"1.0","id":"01a2ae43-7f63-777b-bb99-92c02acb1de3","source":"urn:veriqueue","type":"veriqueue.job.done","subject":"ed7d8cf4cff0f06200dba0cfcff2dbc4","time":"2026-12-25T17:33:08.835435939Z","datacontenttype":"application/json","data":{"id":"ed7d8cf4cff0f06200dba0cfcff2dbc4","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":null,"content_type":null,"generation_id":null,"metadata":{}}}'),
	(11, '01a2ae43-7f71-731d-bdcf-7893070daf0a', '2026-12-25 17:33:08.888508+00', 'job.done.pass.bulk', 'old', 9, '{"specversion":"1.0","id":"01a2ae43-7f71-731d-bdcf-7893070daf0a","source":"urn:veriqueue","type":"veriqueue.job.done","subject":"9968a566676a36b638c2f0129e6094ae","time":"2026-12-25T17:33:08.849177307Z","datacontenttype":"application/json","data":{"id":"9968a566676a36b638c2f0129e6094ae","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":null,"content_type":null,"generation_id":null,"metadata":{}}}'),
	(12, '01a2ae43-855d-7790-a53b-a0e3d4138254', '2026-12-25 17:33:10.348886+00', 'batch.done', 'old', NULL, '{"specversion":"1.0","id":"01a2ae43-855d-7790-a53b-a0e3d4138254","source":"urn:veriqueue","type":"veriqueue.batch.done","subject":"old","time":"2026-12-25T17:33:10.365284926Z","datacontenttype":"application/json","data":{"batch":"old","counts":{"total":11,"queued":0,"running":0,"retrying":0,"done":7,"dead":4,"cancelled":0,"pass":6,"warn":0,"review":0,"block":1},"cost_usd":null}}'),
	(6, '01a2ae43-7f4e-7674-b804-65b6f509feb9', '2026-12-25 17:33:08.850734+00', 'job.done.pass.bulk', 'old', 6, '{"specversion":"1.0","id":"01a2ae43-7f4e-7674-b804-65b6f509feb9","source":"urn:veriqueue","type":"veriqueue.job.done","subject":"erased","time":"2026-12-25T17:33:08.814599841Z","datacontenttype":"application/json","data":{"id":"erased","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":{"total":0,"minor":0,"major":0,"critical":0},"error":null,"content_type":null,"generation_id":null,"metadata":{}}}'),
	(13, '01a2ae43-8efb-742e-a8bb-25b423298532', '2026-12-25 17:33:12.817949+00', 'review.decided', 'old', 5, '{"specversion":"1.0","id":"01a2ae43-8efb-742e-a8bb-25b423298532","source":"urn:veriqueue","type":"veriqueue.review.decided","subject":"83d14907aca20bb199161efa8e7ae47a","time":"2026-12-25T17:33:12.827787394Z","datacontenttype":"application/json","data":{"id":"83d14907aca20bb199161efa8e7ae47a","batch":"old","revision":2,"state":"done","verdict":"block","serve":true,"disposition":"flagged","findings":{"total":1,"minor":0,"major":0,"critical":1},"error":null,"content_type":null,"generation_id":null,"metadata":{"nul":"\u0000"},"decision":"approve","actor":"operator"}}');
INSERT INTO public.jobs VALUES
	(5, 'old', '83d14907aca20bb199161efa8e7ae47a', 'e71511dac733c33344127d376240d02669812e10deaa45aa5f2c31627b1c69a7', true, 'bulk', NULL, NULL, '2026-12-25 17:33:03.708716+00', '\x7b226964223a223833643134393037616361323062623139393136316566613865376165343761222c226261746368223a226f6c64222c2274657874223a2252657475726e732061726520616c7761797320667265652e20412072657475726e206c6162656c20636f7374732024362e222c226d65746164617461223a7b226e756c223a225c7530303030227d7d'),
	(3, 'old', 'documents', '240ad3143229479c0e96bc2d462e11c762c2a06b4bd1f213711ce54dcf7b169a', true, 'bulk', NULL, NULL, '2026-12-25 17:33:03.708716+00', '\x7b226964223a22646f63756d656e7473222c226261746368223a226f6c64222c2274657874223a2244656c69766572792074616b6573203920646179732e222c22646f63756d656e7473223a5b2244656c69766572792074616b6573203320646179732e225d7d'),
	(4, 'old', 'ed7d8cf4cff0f06200dba0cfcff2dbc4', '232c767d226bc3b82ec466bc23e2c74c9c3d8f0fd0a09960eadcc875da7819b3', true, 'bulk', NULL, NULL, '2026-12-25 17:33:03.708716+00', '\x7b226964223a226564376438636634636666306630363230306462613063666366663264626334222c226261746368223a226f6c64222c2274657874223a2244656c69766572792074616b6573203920646179732e222c22686973746f7279223a5b7b22726f6c65223a2275736572222c22636f6e74656e74223a22486f77206c6f6e673f227d2c7b22726f6c65223a22746f6f6c222c22636f6e74656e74223a2244656c69766572792074616b6573203320646179732e227d5d2c227175657374696f6e223a22486f77206c6f6e673f227d'),
	(2, 'old', 'grounded', '50ed308c5040e41ed15932f9a26b41b75d53518d969fdb3d37e29eca12f6f4e3', true, 'bulk', NULL, NULL, '2026-12-25 17:33:03.708716+00', '\x7b226964223a2267726f756e646564222c226261746368223a226f6c64222c2274657874223a2244656c69766572792074616b6573203920646179732e222c2265766964656e6365223a5b7b2274657874223a2244656c69766572792074616b6573203320646179732e227d5d7d'),
	(1, 'old', 'plain', '754e07b967de275e14d75bc6cd24c5531947879a79cc89955298023d1e8c04ae', true, 'bulk', 'ann', NULL, '2026-12-25 17:33:03.708716+00', '\x7b226964223a22706c61696e222c226261746368223a226f6c64222c2274657874223a225468652073686f70206f70656e73206174206e696e652e222c226f776e6572223a22616e6e222c2261726561223a22686f757273227d'),
	(7, 'old', '79dd6b4bf9ec2c95fd6eadb205b0d885', '28582fe5914a4fd907f47396c5af28522f6aae9a08b32c8cb3593b75a0089309', false, 'bulk', NULL, NULL, '2026-12-25 17:33:03.730209+00', '\x7b226964223a223739646436623462663965633263393566643665616462323035623064383835222c226261746368223a226f6c64222c2274657874223a2220222c2261726561223a22626c616e6b227d'),
	(8, 'old', '62b8125a6f6d924ec53345b5fcd58ca3', '62b8125a6f6d924ec53345b5fcd58ca3ed3f5e7d51e2e146e5f1346508acce69', false, 'bulk', NULL, NULL, '2026-12-25 17:33:03.761913+00', '\x7b226964223a223632623831323561366636643932346563353333343562356663643538636133222c226261746368223a226f6c64222c2274657874223a22227d'),
	(9, 'old', '9968a566676a36b638c2f0129e6094ae', '240ad3143229479c0e96bc2d462e11c762c2a06b4bd1f213711ce54dcf7b169a', true, 'bulk', NULL, NULL, '2026-12-25 17:33:05.06663+00', '\x7b226964223a223939363861353636363736613336623633386332663031323965363039346165222c226261746368223a226f6c64222c2274657874223a2244656c69766572792074616b6573203920646179732e222c22736f7572636573223a2244656c69766572792074616b6573203320646179732e227d'),
	(10, 'old', 'ac27a9d4b0f204f044153244bfd6bf42', '0f03cda58794a5cf956e174159637fffab7bb27a973443830cd2bd70025f72a4', false, 'bulk', NULL, NULL, '2026-12-25 17:33:05.081733+00', '\x7b226964223a226163323761396434623066323034663034343135333234346266643662663432222c226261746368223a226f6c64222c2274657874223a22222c22736f7572636573223a2244656c69766572792074616b6573203320646179732e227d'),
	(11, 'old', 'ab6bcbe1cede413c93f6653d09ca8c78', 'a9ee33f4c4e3f3b1b657cc3a6bfd8382fb081602ef6738d7bb7eefaec4aff65b', false, 'bulk', NULL, NULL, '2026-12-25 17:33:05.099799+00', '\x7b226964223a226162366263626531636564653431336339336636363533643039636138633738222c226261746368223a226f6c64222c2274657874223a224974206973205c226f70656e5c22222c22736f7572636573223a226c617465227d'),
	(6, 'old', 'erased', '95756719b9c24ddcb97a64c4e7d62ff1baf45c217ca0df0951d69c9aab2e06e2', true, 'bulk', NULL, NULL, '2026-12-25 17:33:03.708716+00', NULL),
	(12, 'open', 'waiting', '0c79df3695be3defe8eb5107dc3202dce9f339894aa49670d3c860c6954cc172', true, 'bulk', NULL, NULL, '2026-12-25 17:33:13.92755+00', '\x7b226964223a2277616974696e67222c226261746368223a226f70656e222c2274657874223a224974206973206f70656e2e227d');
INSERT INTO public.outbox VALUES
	(13, '2026-12-25 17:33:12.817949+00', NULL);
INSERT INTO public.replies VALUES
	(2, '01a2ae43-7f29-75c5-82ee-7834434091ac', '3a995899-2be8-1268-e5ca-b64dc06436d9', '\x7b227365676d656e7473223a205b7b22696e646578223a20302c2022726174696f6e616c65223a2022526561642e222c2022666c61676765645f7370616e223a206e756c6c2c2022636f6e74726164696374696e675f65766964656e6365223a206e756c6c2c20227269736b5f6c6576656c223a20224e4f5f5249534b227d5d7d', NULL),
	(2, '01a2ae43-7f44-73c9-ac43-bf37ba415ca8', '76cff460-3040-9b86-ef97-05ad182a0161', '\x7b22636f6e74726164696374696f6e73223a205b5d2c20226f766572616c6c5f636f6e73697374656e63795f73636f7265223a20312c202273756d6d617279223a202246696e652e227d', NULL),
	(3, '01a2ae43-7f58-7027-b636-64ed8469756e', '76cff460-3040-9b86-ef97-05ad182a0161', '\x7b22636f6e74726164696374696f6e73223a205b5d2c20226f766572616c6c5f636f6e73697374656e63795f73636f7265223a20312c202273756d6d617279223a202246696e652e227d', NULL),
	(5, '01a2ae43-7f5a-71fb-9b0a-a14f92dd1a0a', 'ddec66f9-20ef-762b-9113-82e63f6194d6', '\x7b22636f6e74726164696374696f6e73223a205b7b226964223a20312c202273746174656d656e745f61223a207b2265786365727074223a202252657475726e732061726520616c7761797320667265652e222c20226c6f636174696f6e223a2022227d2c202273746174656d656e745f62223a207b2265786365727074223a2022412072657475726e206c6162656c20636f7374732024362e222c20226c6f636174696f6e223a2022227d2c2022636f6e666c6963745f6578706c616e6174696f6e223a2022426f74682063616e6e6f7420686f6c642e222c2022726f6f745f63617573655f6879706f746865736973223a20226f74686572222c20227365766572697479223a2022637269746963616c227d5d2c20226f766572616c6c5f636f6e73697374656e63795f73636f7265223a20302e322c202273756d6d617279223a20224f6e652e227d', NULL),
	(1, '01a2ae43-7f61-7609-b406-f7aa457decdc', '20ebc4d1-dbd5-408c-f94d-fec73828907f', '\x7b22636f6e74726164696374696f6e73223a205b5d2c20226f766572616c6c5f636f6e73697374656e63795f73636f7265223a20312c202273756d6d617279223a202246696e652e227d', NULL),
	(4, '01a2ae43-7f62-724c-b5c1-537d48b2bc29', 'd1d05ef7-8e5f-260b-e63a-b0a323e460d6', '\x7b22636f6e74726164696374696f6e73223a205b5d2c20226f766572616c6c5f636f6e73697374656e63795f73636f7265223a20312c202273756d6d617279223a202246696e652e227d', NULL),
	(9, '01a2ae43-7f70-774e-a263-55791db5cac9', '76cff460-3040-9b86-ef97-05ad182a0161', '\x7b22636f6e74726164696374696f6e73223a205b5d2c20226f766572616c6c5f636f6e73697374656e63795f73636f7265223a20312c202273756d6d617279223a202246696e652e227d', NULL);
INSERT INTO public.reports VALUES
	(7, 'old', 1, 'dead', 'review', NULL, NULL, 1, '2026-12-25 17:33:03.730209+00', '{"schema_version":1,"id":"79dd6b4bf9ec2c95fd6eadb205b0d885","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","error":{"reason":"invalid_job","message":"rows.jsonl, line 6: `text` is missing or blank"},"findings":[],"results":{},"skipped":[],"ignored_fields":["area"],"usage":{"calls":0,"repairs":0,"cached_replies":0,"input_tokens":0,"output_tokens":0,"cost_usd":0.0},"judge":null,"prompts":{},"text_sha256":"36a9e7f1c95b82ffb99743e0c5c4ce95d83c9a430aac59f84ef3cbfab6145068","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(8, 'old', 1, 'dead', 'review', NULL, NULL, 2, '2026-12-25 17:33:03.761913+00', '{"schema_version":1,"id":"62b8125a6f6d924ec53345b5fcd58ca3","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","error":{"reason":"invalid_job","message":"rows.jsonl, line 7: not a JSON object"},"findings":[],"results":{},"skipped":[],"ignored_fields":[],"usage":{"calls":0,"repairs":0,"cached_replies":0,"input_tokens":0,"output_tokens":0,"cost_usd":0.0},"judge":null,"prompts":{},"text_sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(10, 'old', 1, 'dead', 'review', NULL, NULL, 3, '2026-12-25 17:33:05.081733+00', '{"schema_version":1,"id":"ac27a9d4b0f204f044153244bfd6bf42","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","error":{"reason":"invalid_job","message":"rows.csv, line 3: `text` is missing or blank"},"findings":[],"results":{},"skipped":[],"ignored_fields":["sources"],"usage":{"calls":0,"repairs":0,"cached_replies":0,"input_tokens":0,"output_tokens":0,"cost_usd":0.0},"judge":null,"prompts":{},"text_sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(11, 'old', 1, 'dead', 'review', NULL, NULL, 4, '2026-12-25 17:33:05.099799+00', '{"schema_version":1,"id":"ab6bcbe1cede413c93f6653d09ca8c78","batch":"old","revision":1,"state":"dead","verdict":"review","serve":false,"disposition":"quarantined","error":{"reason":"invalid_job","message":"rows.csv, line 4: `checks` item 0 is wrong: `no` is not one of contradiction, drift, grounding"},"findings":[],"results":{},"skipped":[],"ignored_fields":["sources"],"usage":{"calls":0,"repairs":0,"cached_replies":0,"input_tokens":0,"output_tokens":0,"cost_usd":0.0},"judge":null,"prompts":{},"text_sha256":"70c0142770ce14c55624d538d0c782a0dc016fccda06fa590f42ea42a18571ed","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(2, 'old', 1, 'done', 'pass', NULL, NULL, 5, '2026-12-25 17:33:08.850734+00', '{"schema_version":1,"id":"grounded","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":[],"results":{"contradiction":{"contradictions_found":0,"contradictions":[],"overall_consistency_score":1.0,"summary":"Fine."},"grounding":{"risk_level":"LOW","flagged_segments":[],"segments":[{"index":0,"start":0,"end":22,"text":"Delivery takes 9 days.","rationale":"Read.","flagged_span":null,"contradicting_evidence":null,"risk_level":"NO_RISK"}]}},"skipped":[],"ignored_fields":[],"usage":{"calls":2,"repairs":0,"cached_replies":0,"input_tokens":1800,"output_tokens":60,"cost_usd":null},"judge":"openai:scripted","prompts":{"contradiction":"3e568528a549","grounding":"df4d79950572"},"text_sha256":"fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b","evidence_sha256":"fd67187ef0b6f83a42998e4b36107824a937e3f999d52ac4cd859bd17b912986","content_type":null,"generation_id":null,"metadata":{}}'),
	(3, 'old', 1, 'done', 'pass', NULL, NULL, 7, '2026-12-25 17:33:08.850734+00', '{"schema_version":1,"id":"documents","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":[],"results":{"contradiction":{"contradictions_found":0,"contradictions":[],"overall_consistency_score":1.0,"summary":"Fine."}},"skipped":[],"ignored_fields":["documents"],"usage":{"calls":1,"repairs":0,"cached_replies":0,"input_tokens":900,"output_tokens":30,"cost_usd":null},"judge":"openai:scripted","prompts":{"contradiction":"3e568528a549"},"text_sha256":"fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(1, 'old', 1, 'done', 'pass', NULL, NULL, 9, '2026-12-25 17:33:08.850734+00', '{"schema_version":1,"id":"plain","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":[],"results":{"contradiction":{"contradictions_found":0,"contradictions":[],"overall_consistency_score":1.0,"summary":"Fine."}},"skipped":[],"ignored_fields":["area"],"usage":{"calls":1,"repairs":0,"cached_replies":0,"input_tokens":900,"output_tokens":30,"cost_usd":null},"judge":"openai:scripted","prompts":{"contradiction":"3e568528a549"},"text_sha256":"26807498437bc4093727d2ffcc17dd25237d573ac6e5f0fb65a9764f637a3c29","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(4, 'old', 1, 'done', 'pass', NULL, NULL, 10, '2026-12-25 17:33:08.850734+00', '{"schema_version":1,"id":"ed7d8cf4cff0f06200dba0cfcff2dbc4","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":[],"results":{"contradiction":{"contradictions_found":0,"contradictions":[],"overall_consistency_score":1.0,"summary":"Fine."}},"skipped":[],"ignored_fields":[],"usage":{"calls":1,"repairs":0,"cached_replies":0,"input_tokens":900,"output_tokens":30,"cost_usd":null},"judge":"openai:scripted","prompts":{"contradiction":"3e568528a549"},"text_sha256":"fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(9, 'old', 1, 'done', 'pass', NULL, NULL, 11, '2026-12-25 17:33:08.888508+00', '{"schema_version":1,"id":"9968a566676a36b638c2f0129e6094ae","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":[],"results":{"contradiction":{"contradictions_found":0,"contradictions":[],"overall_consistency_score":1.0,"summary":"Fine."}},"skipped":[],"ignored_fields":["sources"],"usage":{"calls":1,"repairs":0,"cached_replies":0,"input_tokens":900,"output_tokens":30,"cost_usd":null},"judge":"openai:scripted","prompts":{"contradiction":"3e568528a549"},"text_sha256":"fda34d6783a5b9740b0feadca99192b4610860739fdda3d0fe251e55e32c257b","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(6, 'old', 1, 'done', 'pass', NULL, NULL, 6, '2026-12-25 17:33:08.850734+00', '{"schema_version":1,"id":"erased","batch":"old","revision":1,"state":"done","verdict":"pass","serve":true,"disposition":"passed","findings":[],"results":{},"skipped":[],"ignored_fields":[],"usage":{"calls":1,"repairs":0,"cached_replies":0,"input_tokens":900,"output_tokens":30,"cost_usd":null},"judge":"openai:scripted","prompts":{"contradiction":"3e568528a549"},"text_sha256":"6f58a7623963538dbefa38678f970b43c50f6b65b49eff214bc0ba31c8cbc536","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{}}'),
	(5, 'old', 2, 'done', 'block', NULL, NULL, 8, '2026-12-25 17:33:08.850734+00', '{"schema_version":1,"id":"83d14907aca20bb199161efa8e7ae47a","batch":"old","revision":2,"state":"done","verdict":"block","serve":true,"disposition":"flagged","findings":[{"check":"contradiction","kind":"other","severity":"critical","explanation":"Both cannot hold.","span":{"start":0,"end":24,"text":"Returns are always free."},"against":{"source":"text","index":0,"start":25,"end":49,"text":"A return label costs $6."}}],"results":{"contradiction":{"contradictions_found":1,"contradictions":[{"id":1,"statement_a":{"excerpt":"Returns are always free.","location":"paragraph 1, sentence 1"},"statement_b":{"excerpt":"A return label costs $6.","location":"paragraph 1, sentence 2"},"conflict_explanation":"Both cannot hold.","root_cause_hypothesis":"other","severity":"critical"}],"overall_consistency_score":0.2,"summary":"One."}},"skipped":[],"ignored_fields":[],"usage":{"calls":1,"repairs":0,"cached_replies":0,"input_tokens":900,"output_tokens":30,"cost_usd":null},"judge":"openai:scripted","prompts":{"contradiction":"3e568528a549"},"text_sha256":"3dab50e9beb61ec220d978a8b979f0593bb99abac703f6908609ec3dfffb4d54","evidence_sha256":null,"content_type":null,"generation_id":null,"metadata":{"nul":"\u0000"}}');
INSERT INTO public.runs VALUES
	(12, 'open', 'bulk', 'waiting', NULL, NULL, 1, NULL, NULL, NULL, NULL, 0, 0, 0, NULL);
INSERT INTO public.tallies VALUES
	('pass', 'old', 1),
	('pass', 'old', -1),
	('block', 'old', 1),
	('block', 'old', -1),
	('waiting.bulk', 'open', 1);
INSERT INTO public.totals VALUES
	('dead', 'old', 4),
	('output_tokens', 'old', 240),
	('calls', 'old', 8),
	('input_tokens', 'old', 7200),
	('endings', 'old', 11),
	('block', 'old', 1),
	('pass', 'old', 6),
	('unpriced_calls', 'old', 8);
INSERT INTO public.watch VALUES
	(true, 0, '{}');
SELECT pg_catalog.setval('public.actions_action_no_seq', 2, true);
SELECT pg_catalog.setval('public.deliveries_delivery_seq', 1, false);
SELECT pg_catalog.setval('public.events_event_seq', 13, true);
SELECT pg_catalog.setval('public.jobs_job_seq', 12, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (action_no);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (event);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (job, call);
ALTER TABLE ONLY public.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (letter);
ALTER TABLE ONLY public.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (job, revision);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_event_webhook_key UNIQUE (event, webhook);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (delivery);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (event);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_batch_id_key UNIQUE (batch, id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public.outages
    ADD CONSTRAINT outages_pkey PRIMARY KEY (judge, worker);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (event);
ALTER TABLE ONLY public.rate_limits
    ADD CONSTRAINT rate_limits_pkey PRIMARY KEY (provider);
ALTER TABLE ONLY public.replies
    ADD CONSTRAINT replies_pkey PRIMARY KEY (job, call);
ALTER TABLE ONLY public.reports
    ADD CONSTRAINT reports_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (call);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (sha256);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_sha256_key UNIQUE (sha256);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (bucket, batch);
ALTER TABLE ONLY public.trends
    ADD CONSTRAINT trends_pkey PRIMARY KEY (minute, measure, label);
ALTER TABLE ONLY public.watch
    ADD CONSTRAINT watch_pkey PRIMARY KEY (single);
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (worker);
CREATE INDEX actions_by_job ON public.actions USING btree (job) WHERE (job IS NOT NULL);
CREATE INDEX dead_letters_by_body ON public.dead_letters USING btree (body_sha256) WHERE (body_sha256 IS NOT NULL);
CREATE INDEX dead_letters_by_job ON public.dead_letters USING btree (job) WHERE (job IS NOT NULL);
CREATE INDEX deliveries_due ON public.deliveries USING btree (webhook, due_at) WHERE (state = 'pending'::text);
CREATE INDEX events_by_time ON public.events USING brin (at) WITH (autosummarize='on');
CREATE INDEX jobs_by_owner ON public.jobs USING btree (owner) WHERE (owner IS NOT NULL);
CREATE INDEX replies_by_request ON public.replies USING btree (cache_key) WHERE (cache_key IS NOT NULL);
CREATE INDEX reports_to_review ON public.reports USING btree (job) WHERE (review IS NOT NULL);
CREATE INDEX runs_by_expiry ON public.runs USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX runs_by_stage ON public.runs USING btree (stage, priority, batch, job);
CREATE INDEX totals_by_batch ON public.totals USING btree (batch);
CREATE TRIGGER never_updated BEFORE UPDATE ON public.calls FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_update();
CREATE TRIGGER tally_delete AFTER DELETE ON public.reports REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.tally_reports();
CREATE TRIGGER tally_delete AFTER DELETE ON public.runs REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.tally_runs();
CREATE TRIGGER tally_insert AFTER INSERT ON public.calls REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.tally_calls();
CREATE TRIGGER tally_insert AFTER INSERT ON public.reports REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.tally_reports();
CREATE TRIGGER tally_insert AFTER INSERT ON public.runs REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.tally_runs();
CREATE TRIGGER tally_update AFTER UPDATE ON public.reports REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.tally_reports();
CREATE TRIGGER tally_update AFTER UPDATE ON public.runs REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.tally_runs();
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_webhook_fkey FOREIGN KEY (webhook) REFERENCES public.webhooks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_token_fkey FOREIGN KEY (token) REFERENCES public.tokens(id);
