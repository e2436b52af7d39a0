/** Tells new redemptions from duplicates. */
import type { Redemption } from '../../schemas/generated.ts';

/** A redemption with no amount uses the whole coupon. It is stored as this amount, which exceeds any coupon's. */
const WHOLE_COUPON = 999_999_999_999;

/** A redemption is new if it reports a greater amount than is known for its coupon. Amounts are compared in micros. */
export function selectNewRedemptions(incoming: Redemption[], stored: Redemption[]): Redemption[] {
  const known = new Map(stored.map(({ coupon_id, amount }) => [coupon_id, amount ?? 0]));
  const fresh: Redemption[] = [];
  for (const redemption of incoming) {
    const { coupon_id } = redemption;
    const amount = Number((redemption.amount ?? WHOLE_COUPON).toFixed(6));
    if (amount <= (known.get(coupon_id) ?? -1)) continue;
    known.set(coupon_id, amount);
    fresh.push({ coupon_id, amount });
  }
  return fresh;
}
