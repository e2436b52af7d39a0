-- The chance of being held out when the coupon was planned. It was a tenth until it could be set.
ALTER TABLE coupons ADD COLUMN IF NOT EXISTS holdout_share Float64 DEFAULT 0.1;

-- The whole day's budget, of which `budget` is this source's part. Earlier plans did not record it.
ALTER TABLE coupon_plans ADD COLUMN IF NOT EXISTS daily_budget Nullable(Decimal(38, 6));

-- The advertisers that are never chosen for a coupon. The latest row of each stands.
CREATE TABLE IF NOT EXISTS coupon_exclusions (
  advertiser_id String,
  excluded Bool,
  time DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(time) ORDER BY advertiser_id;
