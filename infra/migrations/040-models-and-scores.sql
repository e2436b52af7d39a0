-- `card` and `model` are JSON. The card is small and is listed; the model holds the weights and its format version.
CREATE TABLE IF NOT EXISTS models (
  id String,
  card String,
  model String CODEC(ZSTD),
  time DateTime64(3, 'UTC') DEFAULT now64(3)
) ENGINE = ReplacingMergeTree(time) ORDER BY id
SETTINGS index_granularity = 1;

-- Small JSON values, of which only the newest under each key matters.
CREATE TABLE IF NOT EXISTS notes (
  key String,
  value String CODEC(ZSTD),
  time DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(time) ORDER BY key
SETTINGS index_granularity = 64;

-- `run` is when the scoring started, in milliseconds. Scoring a day again with the same model replaces its rows.
CREATE TABLE IF NOT EXISTS scores (
  as_of Date,
  source LowCardinality(String),
  unit_id String,
  advertiser_id String,
  churn_risk Nullable(Float64),
  probability Nullable(Float64),
  satisfaction Nullable(Float64),
  still_spending Bool,
  at_risk Bool,
  spend_at_risk Decimal(18, 6),
  window_cost Decimal(18, 6),
  intent Map(LowCardinality(String), Float64),
  reasons Array(String),
  level LowCardinality(String),
  task LowCardinality(String),
  model LowCardinality(String),
  hindsight Bool,
  run UInt64
) ENGINE = ReplacingMergeTree(run) PARTITION BY toYYYYMM(as_of) ORDER BY (level, task, source, as_of, model, unit_id);

-- A row is written once all of a day's shards are stored.
CREATE TABLE IF NOT EXISTS scored_days (
  level LowCardinality(String),
  task LowCardinality(String),
  source String,
  as_of Date,
  model String,
  hindsight Bool,
  run UInt64
) ENGINE = ReplacingMergeTree(run) ORDER BY (level, task, source, as_of, model);

-- One score for each unit and day: the newest that was made without hindsight, where there is one.
CREATE VIEW IF NOT EXISTS daily_scores AS
SELECT * EXCEPT run FROM scores FINAL
WHERE (level, task, source, as_of, model) IN (
  SELECT level, task, source, as_of, argMax(model, (NOT hindsight, run)) FROM scored_days
  GROUP BY level, task, source, as_of
);
