-- One row for each imported file. Its states follow one another in this order.
CREATE TABLE IF NOT EXISTS imports (
  id UInt64,
  state Enum8('staged' = 1, 'published' = 2, 'done' = 3, 'undoing' = 4, 'undone' = 5),
  path String,
  kind LowCardinality(String),
  at DateTime64(3, 'UTC'),
  -- Of the rows, in any order, so that a renamed or re-saved file is still the same file.
  fingerprint String,
  rows UInt64,
  stored UInt64,
  today UInt16,
  -- The days that it holds for each source, and that source's last closed day once it was in.
  sources Array(Tuple(source String, days Array(UInt16), closed UInt16)),
  step UInt8 MATERIALIZED toUInt8(state)
) ENGINE = ReplacingMergeTree(step) ORDER BY id;

-- The sender's word for one day, or a stream's later reports for all days up to this one.
CREATE TABLE IF NOT EXISTS closings (
  source String,
  day UInt16,
  cause Enum8('sender' = 1, 'later-reports' = 2)
) ENGINE = ReplacingMergeTree ORDER BY (source, day, cause);

-- Counted after every change to a day's reports, which tells that its figures in `days` are out of date.
CREATE TABLE IF NOT EXISTS day_changes (
  source String,
  day UInt16,
  changes SimpleAggregateFunction(sum, UInt64),
  streamed SimpleAggregateFunction(max, Bool)
) ENGINE = AggregatingMergeTree ORDER BY (source, day);

-- Derived from the tables above and from reports, and derived again whenever they change. Read it with FINAL.
CREATE TABLE IF NOT EXISTS days (
  source String,
  day UInt16,
  state Enum8('open' = 1, 'closed' = 2, 'hole' = 3),
  rows UInt64,
  cost Decimal(38, 6),
  spenders UInt32,
  advertisers UInt32,
  expected UInt32,
  changes UInt64,
  derived UInt64
) ENGINE = ReplacingMergeTree(derived) ORDER BY (source, day);
