-- The provider answered the request to create it with an error, so is not still at work on that.
ALTER TABLE shipments ADD COLUMN create_failed boolean NOT NULL DEFAULT false;

-- Why a judge's batch interface takes nothing, since when, and when that counts as over.
ALTER TABLE couriers
    ADD COLUMN outage text,
    ADD COLUMN outage_since timestamptz,
    ADD COLUMN outage_until timestamptz;

-- Version 0.2 could leave these behind.
DELETE FROM reservations WHERE is_deferred AND NOT EXISTS (SELECT FROM requests WHERE call = reservations.call);
