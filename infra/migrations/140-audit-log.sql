-- Who changed what, and when. `details` is JSON. Only an erasure ever writes a second version of an entry.
CREATE TABLE IF NOT EXISTS audit_log (
  time DateTime64(3, 'UTC'),
  id String,
  actor String,
  action String,
  summary String,
  details String CODEC(ZSTD),
  failed Bool
) ENGINE = ReplacingMergeTree ORDER BY (time, id);
