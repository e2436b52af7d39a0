-- Every version of every report. lib/ingest/reports/store.ts says which are current.
-- In order of week and then of advertiser, so that both one day and one advertiser's history are short reads.
CREATE TABLE IF NOT EXISTS reports (
  source LowCardinality(String),
  date Date,
  unit_id String,
  segment String,
  advertiser_id String,
  category String,
  unit_name String,
  advertiser_name String,
  owner String,
  cost Decimal(18, 6),
  impressions Float64,
  clicks Float64,
  conversions Float64,
  revenue Decimal(18, 6),
  carts Float64,
  favorites Float64,
  gmv Decimal(18, 6),
  -- 2149-06-06, the last Date, when there is none.
  end_date Date,
  -- 1970-01-01 when there is none.
  reported_at DateTime64(3, 'UTC'),

  -- When its file or batch began to arrive, in microseconds. It is also a file's import id.
  delivery UInt64,
  -- Orders the rows of a batch. The rows of a file arrive together.
  arrival UInt64,
  from_file Bool,
  -- If it restates a day, the first day whose score may use it.
  known UInt16,

  day UInt16 DEFAULT toUInt16(date),
  bucket UInt32 DEFAULT murmurHash3_32(if(advertiser_id = '', unit_id, advertiser_id)),
  content UInt64 DEFAULT cityHash64(
    source, date, unit_id, segment, advertiser_id, category, unit_name, advertiser_name, owner,
    cost, impressions, clicks, conversions, revenue, carts, favorites, gmv, end_date, reported_at),
  unit_day UInt64 ALIAS cityHash64(source, unit_id, day),
  -- A merge keeps the first arrival of a redelivered row.
  precedence UInt64 MATERIALIZED bitNot(arrival),
  INDEX by_delivery delivery TYPE minmax
) ENGINE = ReplacingMergeTree(precedence)
PRIMARY KEY (source, intDiv(day, 8), bucket, unit_id)
ORDER BY (source, intDiv(day, 8), bucket, unit_id, day, content, if(from_file, delivery, 0))
SETTINGS index_granularity = 2048, min_compress_block_size = 16384, min_bytes_for_wide_part = 50000000;

-- A file waits here until all of it has been read. Its parts are read once and dropped, so they are never merged.
-- Nor are they synced: an import that lost some to a power cut is taken back.
CREATE TABLE IF NOT EXISTS staged_reports AS reports
ENGINE = MergeTree PARTITION BY delivery PRIMARY KEY day ORDER BY day
SETTINGS index_granularity = 8192, min_bytes_for_wide_part = 1000000000,
  max_bytes_to_merge_at_max_space_in_pool = 1, parts_to_delay_insert = 50000, parts_to_throw_insert = 50000,
  fsync_after_insert = 0, max_suspicious_broken_parts = 50000, max_suspicious_broken_parts_bytes = 1000000000000;
