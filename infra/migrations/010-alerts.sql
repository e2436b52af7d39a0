-- `body` is the alert as JSON. Of rows with one id the first written stands, so a repeat changes nothing.
CREATE TABLE IF NOT EXISTS alerts (
  id String,
  kind LowCardinality(String),
  time DateTime64(3, 'UTC'),
  source LowCardinality(String),
  level LowCardinality(String),
  unit_id String,
  advertiser_id String,
  -- Only a day below the threshold from this one on ends the alert's episode.
  earliest_end Date,
  -- False for old history, which is listed and sent nowhere.
  notify Bool,
  body String CODEC(ZSTD),
  written_at DateTime64(6, 'UTC') DEFAULT now64(6),
  precedence UInt64 MATERIALIZED bitNot(toUInt64(toUnixTimestamp64Micro(written_at)))
) ENGINE = ReplacingMergeTree(precedence) ORDER BY (source, level, unit_id, id)
SETTINGS index_granularity = 1024;

-- One row for each attempt to deliver an entry of the outbox.
CREATE TABLE IF NOT EXISTS outbox_attempts (
  destination LowCardinality(String),
  id String,
  delivered Bool,
  time DateTime64(3, 'UTC') DEFAULT now64(3)
) ENGINE = MergeTree ORDER BY (destination, id)
TTL toDateTime(time) + INTERVAL 15 DAY;
