-- The destinations that were set up when the coupon was planned. It goes to no other.
ALTER TABLE coupons ADD COLUMN IF NOT EXISTS destinations Array(LowCardinality(String));

-- The saving is an estimate from the experiment only when the plan was made by uplift.
ALTER TABLE coupons ADD COLUMN IF NOT EXISTS measured_saving Nullable(Decimal(18, 6))
  DEFAULT if(chosen_by = 'uplift', expected_saving, NULL);
