ALTER TABLE outbox
    -- The event's routing key, while it is set aside because a bound queue refused it.
    ADD COLUMN refused_key text,
    ADD COLUMN refusals integer NOT NULL DEFAULT 0;
CREATE INDEX outbox_refused ON outbox (refused_key, event) WHERE refused_key IS NOT NULL;
