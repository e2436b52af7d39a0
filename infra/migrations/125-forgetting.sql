-- The salted hash of each erased advertiser and unit. `at` is when it was erased, in milliseconds.
CREATE TABLE IF NOT EXISTS erased_ids (
  hash String,
  at UInt64
) ENGINE = ReplacingMergeTree(at) ORDER BY hash;

-- Retention keeps an old action that set a standing bid, and marks it with the first day that it retains.
ALTER TABLE actions ADD COLUMN IF NOT EXISTS kept_on UInt16;
ALTER TABLE staged_actions ADD COLUMN IF NOT EXISTS kept_on UInt16;
