-- `digest` is a hash of the day's current reports. `revision` is when anything that a score reads of the day last
-- changed, in microseconds. `level` is the market's spend as a share of the usual, and is 1 unless the market slumped.
ALTER TABLE days
  ADD COLUMN IF NOT EXISTS digest String,
  ADD COLUMN IF NOT EXISTS revision UInt64,
  ADD COLUMN IF NOT EXISTS level Float64 DEFAULT 1;

-- Of a day's closings and reopenings the latest counts. `at` is in microseconds.
ALTER TABLE closings
  MODIFY COLUMN cause Enum8('sender' = 1, 'later-reports' = 2, 'forced' = 3, 'reopened' = 4),
  ADD COLUMN IF NOT EXISTS at UInt64;

-- The holds that begin on each day. They are derived with `days`, and one row replaces them all at once.
CREATE TABLE IF NOT EXISTS holds (
  source String,
  day UInt16,
  absences Array(Tuple(advertiser_id String, last UInt16, stoppedOn UInt16)),
  outliers Array(Tuple(advertiser_id String, unit_id String, cost Float64, usual Float64)),
  derived UInt64
) ENGINE = ReplacingMergeTree(derived) ORDER BY (source, day);

-- A user's word that held data is right. `id` is a unit or an advertiser, or is empty for all that the day holds.
CREATE TABLE IF NOT EXISTS releases (
  source String,
  day UInt16,
  id String
) ENGINE = ReplacingMergeTree ORDER BY (source, day, id);

-- Data that was taken back, by an undo or by reopening days. It was in use from `since` to `at`, in milliseconds.
CREATE TABLE IF NOT EXISTS withdrawals (
  source String,
  `from` UInt16,
  since UInt64,
  at UInt64
) ENGINE = ReplacingMergeTree(at) ORDER BY (source, since, `from`);

-- The HTTP batches of reports that were stored, by which a redelivery is recognised.
CREATE TABLE IF NOT EXISTS receipts (
  key String,
  time DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(time) ORDER BY key
TTL toDateTime(time) + INTERVAL 30 DAY;
