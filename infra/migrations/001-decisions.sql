-- A row is inserted with its key as the deduplication token, so that of two racing inserts only one takes effect.
CREATE TABLE IF NOT EXISTS decisions (
  key String,
  value String CODEC(ZSTD),
  time DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = MergeTree ORDER BY key
SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 64;
