-- Counted after every change to a past day's actions, as `day_changes` is for reports. It tells whether the
-- actions that stand in the stored windows are out of date.
CREATE TABLE IF NOT EXISTS action_changes (
  source String,
  day UInt16,
  changes SimpleAggregateFunction(sum, UInt64)
) ENGINE = AggregatingMergeTree ORDER BY (source, day);
