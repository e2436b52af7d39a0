/** Checks that a file's costs are in whole units of their currency, by what they make an impression or a click cost. */
import { formatMoney } from '../../../base/format.ts';
import { MICROS } from '../../../records/mapping.ts';
import { AmbiguityError } from '../errors.ts';

/** The sums of one currency's rows. */
export interface MoneyTotals {
  cost: number;
  revenue: number;
  impressions: number;
  clicks: number;
}

/** Real prices stay far inside these ranges, while an ordinary price that is off by a million falls outside them. */
const PLAUSIBLE_PRICES = { impression: [1e-6, 100], click: [1e-4, 5000] };
/** A dollar buys more than about fifty of each of these, so their prices may be a thousand times as high. */
const SMALL_CURRENCIES =
  /ARS|BDT|CLP|COP|CRC|DZD|HUF|IDR|INR|IQD|IRR|ISK|JPY|KES|KHR|KRW|KZT|LAK|LBP|LKR|MNT|NGN|PHP|PKR|PYG|RSD|RUB|TZS|UGX|UZS|VND|X[AO]F/;

/** `wasDivided` says that a profile took the costs for micros, which a price that is too low then disproves. */
export function checkPrices(totals: MoneyTotals, currency: string, wasDivided: boolean): void {
  const { cost, revenue, impressions, clicks } = totals;
  // A campaign for reach may really pay a fortune for its one click, so impressions are the better evidence.
  const item = impressions > 0 ? 'impression' : 'click';
  const price = cost / (impressions || clicks);
  if (!Number.isFinite(price) || price <= 0) return;
  const [lowest, highest] = PLAUSIBLE_PRICES[item];
  const asWritten = { option: 'divide' as const, value: '1', condition: 'If they are right as they are written' };
  if (wasDivided && price < lowest) {
    const problem = `such a file usually has its costs in micros, but then each ${item} would cost next to nothing.`;
    throw new AmbiguityError({ problem, fixes: [asWritten] });
  }
  if (price <= highest * (SMALL_CURRENCIES.test(currency) ? 1000 : 1)) return;
  const isRevenuePlain = revenue > 0 && revenue < cost / 1000;
  throw new AmbiguityError({
    problem: `its costs come to ${`${formatMoney(price)} ${currency}`.trim()} for each ${item}, which is implausible.`,
    fixes: [
      { option: 'divide', value: `${isRevenuePlain ? 'cost=' : ''}${MICROS}`, condition: 'If they are in micros' },
      asWritten,
    ],
  });
}
