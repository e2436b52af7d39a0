-- The last action of each verb on each target, among those that are older than any score's history. It is derived from
-- `actions`, so its rows may be deleted at any time. lib/churn/windows/fold.ts says how it is kept.
-- Shard key of standing_actions: cityHash64(unit_id)
CREATE TABLE IF NOT EXISTS standing_actions (
  -- When the fold that wrote the row began, in microseconds.
  fold UInt64,
  source LowCardinality(String),
  bucket UInt32,
  unit_id String,
  time DateTime64(3, 'UTC'),
  day UInt16,
  arrival UInt64,
  target LowCardinality(String),
  target_id String,
  action LowCardinality(String),
  old_value Nullable(Decimal(18, 6)),
  new_value Nullable(Decimal(18, 6))
) ENGINE = MergeTree PARTITION BY fold ORDER BY (source, bucket, unit_id)
SETTINGS index_granularity = 2048, min_compress_block_size = 16384, min_bytes_for_wide_part = 50000000;

-- Counted after every change to an old day's actions, as `day_changes` is for reports.
CREATE TABLE IF NOT EXISTS action_changes (
  source String,
  day UInt16,
  changes SimpleAggregateFunction(sum, UInt64)
) ENGINE = AggregatingMergeTree ORDER BY (source, day);
