-- Each way in which a unit has been described, and when. Only minima and maxima, so a repeated insert changes nothing.
CREATE TABLE IF NOT EXISTS unit_facts (
  source LowCardinality(String),
  unit_id String,
  advertiser_id String,
  category String,
  unit_name String,
  advertiser_name String,
  owner String,
  bucket UInt32,
  reported Bool,
  first_day SimpleAggregateFunction(min, UInt16),
  last_day SimpleAggregateFunction(max, UInt16),
  first_arrival SimpleAggregateFunction(min, UInt64),
  last_arrival SimpleAggregateFunction(max, UInt64)
) ENGINE = AggregatingMergeTree
PRIMARY KEY (source, unit_id)
ORDER BY (source, unit_id, advertiser_id, category, unit_name, advertiser_name, owner, bucket, reported)
SETTINGS index_granularity = 1024, min_compress_block_size = 16384;

CREATE MATERIALIZED VIEW IF NOT EXISTS facts_of_reports TO unit_facts AS
SELECT source, unit_id, advertiser_id, category, unit_name, advertiser_name, owner, bucket, true AS reported,
  min(day) AS first_day, max(day) AS last_day, min(arrival) AS first_arrival, max(arrival) AS last_arrival
FROM reports GROUP BY source, unit_id, advertiser_id, category, unit_name, advertiser_name, owner, bucket;

CREATE MATERIALIZED VIEW IF NOT EXISTS facts_of_actions TO unit_facts AS
SELECT source, unit_id, advertiser_id, '' AS category, '' AS unit_name, '' AS advertiser_name, '' AS owner, bucket,
  false AS reported, min(day) AS first_day, max(day) AS last_day, min(arrival) AS first_arrival, max(arrival) AS last_arrival
FROM actions GROUP BY source, unit_id, advertiser_id, bucket;

-- Names and owners are the latest given. The advertiser and the category are the earliest, as the model sees them, so
-- that later days change no earlier score. A unit with no advertiser is its own. Filter it by source and unit_id.
CREATE VIEW IF NOT EXISTS units AS
SELECT source, unit_id,
  coalesce(nullIf(argMinIf(facts.advertiser_id, (first_day, -first_arrival), facts.advertiser_id != ''), ''), unit_id)
    AS advertiser_id,
  argMinIf(facts.category, (first_day, -first_arrival), facts.category != '') AS category,
  argMaxIf(facts.unit_name, (last_day, last_arrival), facts.unit_name != '') AS unit_name,
  argMaxIf(facts.advertiser_name, (last_day, last_arrival), facts.advertiser_name != '') AS advertiser_name,
  argMaxIf(facts.owner, (last_day, last_arrival), facts.owner != '') AS owner
FROM unit_facts AS facts
GROUP BY source, unit_id;
