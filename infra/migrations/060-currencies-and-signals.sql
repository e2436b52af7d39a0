-- A report keeps its money in its own currency. An empty currency is the reporting one.
ALTER TABLE reports
  ADD COLUMN IF NOT EXISTS currency LowCardinality(String) AFTER reported_at,
  ADD COLUMN IF NOT EXISTS signals Map(LowCardinality(String), Float64) AFTER currency;
ALTER TABLE staged_reports
  ADD COLUMN IF NOT EXISTS currency LowCardinality(String) AFTER reported_at,
  ADD COLUMN IF NOT EXISTS signals Map(LowCardinality(String), Float64) AFTER currency;

-- A report without the new columns keeps the hash that it had.
ALTER TABLE reports MODIFY COLUMN content DEFAULT bitXor(
  cityHash64(source, date, unit_id, segment, advertiser_id, category, unit_name, advertiser_name, owner,
    cost, impressions, clicks, conversions, revenue, carts, favorites, gmv, end_date, reported_at),
  if(currency = '' AND empty(signals), 0, cityHash64(currency, mapSort(signals))));
ALTER TABLE staged_reports MODIFY COLUMN content DEFAULT bitXor(
  cityHash64(source, date, unit_id, segment, advertiser_id, category, unit_name, advertiser_name, owner,
    cost, impressions, clicks, conversions, revenue, carts, favorites, gmv, end_date, reported_at),
  if(currency = '' AND empty(signals), 0, cityHash64(currency, mapSort(signals))));

-- The names of each source's signals, and the first day of each.
CREATE TABLE IF NOT EXISTS signal_names (
  source LowCardinality(String),
  name String,
  first_day SimpleAggregateFunction(min, UInt16)
) ENGINE = AggregatingMergeTree ORDER BY (source, name);

CREATE MATERIALIZED VIEW IF NOT EXISTS signal_names_of_reports TO signal_names AS
SELECT source, arrayJoin(mapKeys(signals)) AS name, min(day) AS first_day FROM reports GROUP BY source, name;

-- Every version of every exchange rate. For each currency and day, the one that arrived last is current.
CREATE TABLE IF NOT EXISTS rates (
  date Date,
  currency String,
  rate Float64,
  delivery UInt64,
  arrival UInt64,
  -- Rates belong to no source. Staging needs these three columns.
  source String DEFAULT '',
  day UInt16 DEFAULT toUInt16(date),
  content UInt64 DEFAULT cityHash64(date, currency, rate)
) ENGINE = ReplacingMergeTree(arrival) ORDER BY (currency, day, delivery);

CREATE TABLE IF NOT EXISTS staged_rates AS rates ENGINE = MergeTree PARTITION BY delivery ORDER BY day;
