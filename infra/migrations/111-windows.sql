-- Each unit's last 100 days, as they were when a checkpoint was written. The rows are derived from `reports` and
-- `actions`, so they may be deleted at any time. lib/churn/windows/checkpoint.ts says how they are kept.
-- Shard key of windows: cityHash64(unit_id)
CREATE TABLE IF NOT EXISTS windows (
  -- When the checkpoint was begun, in microseconds.
  checkpoint UInt64,
  source LowCardinality(String),
  unit_id String,
  advertiser_id String,
  bucket UInt32 DEFAULT murmurHash3_32(advertiser_id),

  -- An element for each current report, in order of day. Money is as it was sent.
  -- Compression would halve the table, and double the time that it takes to read.
  report_days Array(Date) CODEC(NONE),
  end_dates Array(Date),
  cost Array(Float64) CODEC(NONE),
  impressions Array(Float32) CODEC(NONE),
  clicks Array(Float32) CODEC(NONE),
  conversions Array(Float32) CODEC(NONE),
  revenue Array(Float32) CODEC(NONE),
  carts Array(Float32) CODEC(NONE),
  favorites Array(Float32) CODEC(NONE),
  -- Empty if the store had no exchange rates, since all money was then in the reporting currency.
  currencies Array(FixedString(3)),
  signals Map(String, Array(Float32)),

  -- An element for each thing that was acted on.
  targets Array(Enum8('custom' = 0, 'tag' = 1, 'position' = 2, 'budget' = 3, 'unit' = 4)),
  target_ids Array(String),

  -- An element for each action, in order of time. The values are as they were sent, and NaN where absent.
  action_days Array(Date) CODEC(NONE),
  -- An index into `targets` and `target_ids`, from 1.
  action_targets Array(UInt32),
  verbs Array(Enum8('add' = 0, 'change' = 1, 'delete' = 2, 'pause' = 3, 'resume' = 4)),
  old_values Array(Float64) CODEC(NONE),
  new_values Array(Float64) CODEC(NONE)
) ENGINE = MergeTree PARTITION BY checkpoint ORDER BY (source, bucket, unit_id)
-- A checkpoint lives for a week, and its parts hardly overlap, so merging them would be wasted work.
SETTINGS index_granularity = 128, min_compress_block_size = 16384, min_bytes_for_wide_part = 1000000000,
  max_bytes_to_merge_at_max_space_in_pool = 1, parts_to_delay_insert = 50000, parts_to_throw_insert = 50000;

-- How many of a day's changes were only to an exchange rate. Those leave its stored windows valid.
ALTER TABLE day_changes ADD COLUMN IF NOT EXISTS rate_changes SimpleAggregateFunction(sum, UInt64);
