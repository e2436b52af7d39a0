-- An alert is resolved when its advertiser recovers, and withdrawn when the data behind it is. The last word stands.
CREATE TABLE IF NOT EXISTS alert_endings (
  alert_id String,
  status Enum8('resolved' = 1, 'withdrawn' = 2),
  time DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(time) ORDER BY alert_id;
