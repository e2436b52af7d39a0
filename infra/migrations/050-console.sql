-- What somebody did about an alert. The last word stands.
CREATE TABLE IF NOT EXISTS handlings (
  alert_id String,
  state Enum8('open' = 1, 'handled' = 2, 'snoozed' = 3),
  -- When a snoozed alert opens again.
  until Nullable(DateTime64(3, 'UTC')),
  note String,
  time DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(time) ORDER BY alert_id;

-- One row for each file or batch that had records rejected, with the first few reasons.
CREATE TABLE IF NOT EXISTS rejections (
  origin String,
  kind LowCardinality(String),
  rejected UInt64,
  reasons Array(String),
  time DateTime64(3, 'UTC') DEFAULT now64(3)
) ENGINE = MergeTree ORDER BY time
TTL toDateTime(time) + INTERVAL 30 DAY;
