-- On a sharded ClickHouse, a table is spread over the shards if a comment like these gives it a key. Any other table
-- lives on the first shard. FINAL does not cross shards, so all versions of a row must have the same key.

-- A unit can move to another advertiser, so its history is placed by the unit.
-- Shard key of reports: cityHash64(unit_id)
-- Shard key of actions: cityHash64(unit_id)
-- Shard key of unit_facts: cityHash64(unit_id)

-- Shard key of scores: cityHash64(advertiser_id)
-- Shard key of call_scores: cityHash64(advertiser_id)

-- `adkeep cluster check` creates this table, and writes to every shard through it.
-- Shard key of probes: number
