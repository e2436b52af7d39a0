-- Read it with FINAL. The columns that it shares with reports mean the same.
CREATE TABLE IF NOT EXISTS actions (
  source LowCardinality(String),
  event_id String,
  time DateTime64(3, 'UTC'),
  unit_id String,
  advertiser_id String,
  target LowCardinality(String),
  target_id String,
  action LowCardinality(String),
  old_value Nullable(Decimal(18, 6)),
  new_value Nullable(Decimal(18, 6)),

  delivery UInt64,
  arrival UInt64,
  -- In the account's time zone.
  day UInt16,
  bucket UInt32 DEFAULT murmurHash3_32(if(advertiser_id = '', unit_id, advertiser_id)),
  content UInt64 DEFAULT if(event_id != '', cityHash64(source, unit_id, event_id), cityHash64(
    source, unit_id, time, target, target_id, action, ifNull(toString(old_value), ''), ifNull(toString(new_value), ''))),
  precedence UInt64 MATERIALIZED bitNot(arrival),
  INDEX by_delivery delivery TYPE minmax
) ENGINE = ReplacingMergeTree(precedence)
PRIMARY KEY (source, bucket, unit_id)
ORDER BY (source, bucket, unit_id, content)
SETTINGS index_granularity = 2048, min_compress_block_size = 16384, min_bytes_for_wide_part = 50000000;

-- As staged_reports.
CREATE TABLE IF NOT EXISTS staged_actions AS actions
ENGINE = MergeTree PARTITION BY delivery PRIMARY KEY day ORDER BY day
SETTINGS index_granularity = 8192, min_bytes_for_wide_part = 1000000000,
  max_bytes_to_merge_at_max_space_in_pool = 1, parts_to_delay_insert = 50000, parts_to_throw_insert = 50000,
  fsync_after_insert = 0, max_suspicious_broken_parts = 50000, max_suspicious_broken_parts_bytes = 1000000000000;
