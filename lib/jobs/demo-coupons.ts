import { formatDay } from '../day.ts';
import type { Marketplace } from '../simulate/marketplace.ts';
import { listCoupons, putRedemptions } from '../store/coupons.ts';
import { issueCoupons } from './coupons.ts';
import type { Ports } from './ports.ts';

/** Plays the marketplace's side for the day just simulated, once it is scored: hands out its coupons, and reports back. */
export async function playWithCoupons(ports: Ports, market: Marketplace): Promise<void> {
  await issueCoupons(ports);
  const coupons = await listCoupons(ports.store, { day: formatDay(market.day - 1), arm: 'treated' }, 100_000);
  const redeemed = coupons.filter(({ advertiser_id, amount }) => market.giveCoupon(advertiser_id, amount));
  await putRedemptions(
    ports.store,
    redeemed.map(({ id }) => ({ coupon_id: id })),
  );
}
