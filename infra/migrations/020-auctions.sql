-- The replay buffer. Bids and prices are not rounded, since auctions are cleared again from them.
CREATE TABLE IF NOT EXISTS auctions (
  time DateTime64(3, 'UTC'),
  id String,
  slots Int64,
  slot_weights Array(Float64),
  reserve Nullable(Float64),
  user String COMMENT 'JSON',
  candidates Array(Tuple(
    bid Float64, pctr Float64, pcvr Float64, pacr Float64, item_price Float64, budget_left Float64,
    unit_id String, advertiser_id String, category String
  )) COMMENT 'An absent number is NaN, and an absent text is empty',
  shown Array(Tuple(unit_id String, slot Int64, cpc Float64, clicked Bool, carted Bool, converted Bool, gmv Float64)),
  settled Bool COMMENT 'The log came with its outcomes, so it waits for no feedback',
  mechanism LowCardinality(String) COMMENT 'Empty where another system ran the auction',
  model LowCardinality(String),
  exploration Nullable(Int64),
  intent_as_of Nullable(Date),
  delivery UInt64 COMMENT 'The import that brought it, or 0',
  -- What the record of imports asks of every kind of row.
  source String ALIAS '',
  day UInt16 ALIAS toUInt16(toDate(time)),
  content UInt64 ALIAS cityHash64(time, id)
) ENGINE = ReplacingMergeTree ORDER BY (time, id)
-- Rows come in order of time and leave from the other end, so merging large parts would only write them again.
SETTINGS index_granularity = 1024, min_bytes_for_wide_part = 1000000000, max_bytes_to_merge_at_max_space_in_pool = 16000000,
  parts_to_delay_insert = 50000, parts_to_throw_insert = 50000;

CREATE TABLE IF NOT EXISTS staged_auctions AS auctions
ENGINE = MergeTree PARTITION BY delivery ORDER BY (time, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1, parts_to_delay_insert = 50000, parts_to_throw_insert = 50000,
  fsync_after_insert = 0, max_suspicious_broken_parts = 50000, max_suspicious_broken_parts_bytes = 1000000000000;

CREATE TABLE IF NOT EXISTS feedback (
  auction_id String,
  unit_id String,
  clicked SimpleAggregateFunction(max, Bool),
  carted SimpleAggregateFunction(max, Bool),
  converted SimpleAggregateFunction(max, Bool),
  gmv SimpleAggregateFunction(max, Float64),
  received SimpleAggregateFunction(max, DateTime('UTC')) DEFAULT now()
) ENGINE = AggregatingMergeTree ORDER BY (auction_id, unit_id);

-- Each auction with all that has been heard of its shown ads, whichever of the two came first.
CREATE VIEW IF NOT EXISTS auction_outcomes AS
SELECT auctions.* EXCEPT shown, CAST(arrayMap(
  ad -> (
    ad.unit_id, ad.slot, ad.cpc, ad.clicked OR heard[ad.unit_id].1, ad.carted OR heard[ad.unit_id].2,
    ad.converted OR heard[ad.unit_id].3, greatest(ad.gmv, heard[ad.unit_id].4)
  ), auctions.shown
), toTypeName(auctions.shown)) AS shown
FROM auctions FINAL LEFT ANY JOIN (
  SELECT auction_id, mapFromArrays(groupArray(unit_id), groupArray((clicked, carted, converted, gmv))) AS heard
  FROM feedback FINAL GROUP BY auction_id
) AS answers ON id = auction_id;
