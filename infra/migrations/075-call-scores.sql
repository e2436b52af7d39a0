-- One row for each advertiser that spent in the week up to `as_of`. `unit_id` is empty unless the source's calls are
-- about units. `reasons` is JSON. Only the rows of the run that `call_days` names for their day count.
CREATE TABLE IF NOT EXISTS call_scores (
  source LowCardinality(String),
  as_of Date,
  run UInt64,
  advertiser_id String,
  unit_id String,
  fall_risk Nullable(Float64),
  loss_at_risk Float64,
  priority Float64,
  worth_call Bool,
  baseline Float64,
  still_spending Bool,
  reasons String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(as_of) ORDER BY (source, as_of, run, advertiser_id, unit_id);

-- A row is written once all of a run's scores are stored. `run` is when it started, in milliseconds. `inputs` is a
-- version of the reports that it read, and `market` is JSON.
CREATE TABLE IF NOT EXISTS call_days (
  source String,
  as_of Date,
  run UInt64,
  level LowCardinality(String),
  model String,
  tier LowCardinality(String),
  horizon UInt16,
  inputs String,
  market String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(run) ORDER BY (source, as_of);
