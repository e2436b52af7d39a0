-- Some ad servers use an id again on another day, so feedback keeps its time. Older rows have 0, and `received` stands in.
ALTER TABLE feedback ADD COLUMN IF NOT EXISTS time DateTime64(3, 'UTC'), MODIFY ORDER BY (auction_id, unit_id, time);

-- The intents that live auctions read. Unlike the scores, a snapshot never changes.
CREATE TABLE IF NOT EXISTS intent_snapshots (
  snapshot LowCardinality(String),
  as_of Date,
  unit_id String,
  intent Map(LowCardinality(String), Float64)
) ENGINE = ReplacingMergeTree ORDER BY (snapshot, unit_id);

ALTER TABLE auctions ADD COLUMN IF NOT EXISTS intent_snapshot LowCardinality(String);
ALTER TABLE staged_auctions ADD COLUMN IF NOT EXISTS intent_snapshot LowCardinality(String);

-- The auctions between two times, each with all that has been heard of its shown ads, whichever of the two came first.
-- `occurrence` tells apart the auctions that share an id. A live request that is sent again on the same day is a retry.
-- Feedback belongs to the last auction before it that showed its ad under its id, with a minute's grace for clocks that
-- differ, or else to the first one after it.
CREATE VIEW IF NOT EXISTS auction_outcomes_between AS
WITH
  parseDateTime64BestEffort({from_time:String}, 3, 'UTC') AS first_time,
  parseDateTime64BestEffort({to_time:String}, 3, 'UTC') AS last_time,
  recent_feedback AS (
    SELECT auction_id, unit_id, clicked, carted, converted, gmv, if(time = 0, toDateTime64(received, 3, 'UTC'), time) AS heard_at
    FROM feedback WHERE heard_at >= first_time - INTERVAL 1 DAY
      AND auction_id IN (SELECT id FROM auctions WHERE time BETWEEN first_time AND last_time)
  ),
  showings AS (
    SELECT id AS auction_id, arrayJoin(shown.unit_id) AS unit_id,
      arraySort(groupArray((time, if(mechanism = '', toUnixTimestamp64Milli(time), toInt64(toDate(time)))))) AS times
    FROM auctions WHERE time >= first_time - INTERVAL 30 DAY AND id IN (SELECT auction_id FROM recent_feedback)
    GROUP BY auction_id, unit_id
  ),
  answers AS (
    SELECT auction_id, answered, mapFromArrays(groupArray(unit_id), groupArray(outcome)) AS heard
    FROM (
      SELECT auction_id, unit_id, times[greatest(1, arrayCount(one -> one.1 <= heard_at + INTERVAL 1 MINUTE, times))].2 AS answered,
        (max(clicked), max(carted), max(converted), max(gmv)) AS outcome
      FROM recent_feedback INNER JOIN showings USING (auction_id, unit_id) GROUP BY auction_id, unit_id, answered
    )
    GROUP BY auction_id, answered
  )
SELECT logs.* EXCEPT shown, CAST(arrayMap(
  ad -> (
    ad.unit_id, ad.slot, ad.cpc, ad.clicked OR heard[ad.unit_id].1, ad.carted OR heard[ad.unit_id].2,
    ad.converted OR heard[ad.unit_id].3, greatest(ad.gmv, heard[ad.unit_id].4)
  ), logs.shown
), toTypeName(logs.shown)) AS shown
FROM (
  SELECT *, if(mechanism = '', toUnixTimestamp64Milli(time), toInt64(toDate(time))) AS occurrence
  FROM auctions FINAL WHERE time BETWEEN first_time AND last_time
) AS logs LEFT ANY JOIN answers ON id = auction_id AND occurrence = answered;

CREATE OR REPLACE VIEW auction_outcomes AS SELECT * FROM auction_outcomes_between(from_time = '1970-01-01', to_time = '2149-01-01');
