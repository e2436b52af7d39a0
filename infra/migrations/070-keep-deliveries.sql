-- A delivery is kept for as long as its entry, so that however late we look, we can tell what never arrived.
ALTER TABLE outbox_attempts MODIFY TTL toDateTime(time) + INTERVAL 15 DAY DELETE WHERE NOT delivered
SETTINGS materialize_ttl_after_modify = 0;
