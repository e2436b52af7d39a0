-- The contact log, which is only ever appended to. `as_of` is the day of the list at the time. `losses` has the loss at
-- risk on that list of each row that the contact takes off it, by the row's advertiser or unit.
CREATE TABLE IF NOT EXISTS contacts (
  id String,
  source LowCardinality(String),
  advertiser_id String,
  unit_id String,
  time DateTime64(3, 'UTC'),
  author String,
  outcome LowCardinality(String),
  note String,
  as_of Date,
  losses Map(String, Float64)
) ENGINE = ReplacingMergeTree ORDER BY (source, advertiser_id, id);

-- One row for each advertiser that entered the experiment on calls, on the day on which it was first worth a call.
CREATE TABLE IF NOT EXISTS call_trials (
  source LowCardinality(String),
  advertiser_id String,
  as_of Date,
  held_out Bool,
  holdout_share Float64,
  expected_spend Float64
) ENGINE = ReplacingMergeTree ORDER BY (source, advertiser_id, as_of);

-- Notes on alerts are only ever appended. Earlier releases kept one note with the handling, and knew no author.
CREATE TABLE IF NOT EXISTS alert_notes (
  alert_id String,
  advertiser_id String,
  time DateTime64(6, 'UTC') DEFAULT now64(6),
  author String,
  note String
) ENGINE = ReplacingMergeTree ORDER BY (alert_id, time, note);

INSERT INTO alert_notes (alert_id, advertiser_id, time, note)
SELECT alert_id, advertiser_id, time, note FROM (SELECT alert_id, time, note FROM handlings FINAL WHERE note != '') AS handling
INNER JOIN (SELECT DISTINCT id, advertiser_id FROM alerts) AS alert ON id = alert_id;
