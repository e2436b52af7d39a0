-- Copied from the plans in `decisions`, so a row is the same however often it is written.
CREATE TABLE IF NOT EXISTS coupons (
  id String,
  day Date,
  source LowCardinality(String),
  advertiser_id String,
  amount Decimal(18, 6),
  arm LowCardinality(String),
  chosen_by LowCardinality(String),
  spend_at_risk Decimal(18, 6),
  expected_saving Decimal(18, 6),

  -- What was known when it was chosen, for the experiment. `offer` is the amount, had it been treated.
  offer Decimal(18, 6),
  daily_spend Float64,
  expected_spend Float64,
  features Map(String, Float64),
  written_at DateTime64(3, 'UTC') DEFAULT now64(3)
) ENGINE = ReplacingMergeTree ORDER BY (day, id);

-- A row is written once all of its plan's coupons are.
CREATE TABLE IF NOT EXISTS coupon_plans (
  number UInt32,
  day Date,
  source String,
  targeting LowCardinality(String),
  budget Decimal(38, 6),
  given Decimal(38, 6),
  treated UInt32,
  holdout UInt32
) ENGINE = ReplacingMergeTree ORDER BY number;

-- `amount` is all that has been used so far, so the largest stands. It is the largest Decimal for "the whole coupon".
CREATE TABLE IF NOT EXISTS redemptions (
  coupon_id String,
  amount SimpleAggregateFunction(max, Decimal(18, 6))
) ENGINE = AggregatingMergeTree ORDER BY coupon_id;
