/** Checks that a file's costs are in whole units of their currency, by what they make an impression or a click cost. */
import { formatMoneyIn } from '../../../base/format.ts';
import { MICROS } from '../../../records/mapping.ts';
import { AmbiguityError } from '../errors.ts';

/** The sums of one currency's rows. */
export interface MoneyTotals {
  rows: number;
  cost: number;
  revenue: number;
  impressions: number;
  clicks: number;
}

/** Real prices in dollars stay far inside these ranges, while an ordinary price that is off by a million falls outside. */
const PLAUSIBLE_PRICES = { impression: [1e-6, 100], click: [1e-4, 5000], row: [0, 1e6] };
/** A campaign for reach may really pay a fortune for its one click, but then an impression costs less than this. */
const MAX_REACH_PRICE = 1;
/** A dollar buys about a hundred of each currency in the first list, and a thousand or more of those in the second. */
const HUNDREDS_TO_THE_DOLLAR = /BDT|CRC|DZD|HUF|INR|ISK|JPY|KES|KZT|LKR|PHP|PKR|RSD|RUB|X[AO]F/;
const THOUSANDS_TO_THE_DOLLAR = /ARS|CLP|COP|IDR|IQD|IRR|KHR|KRW|LAK|LBP|MNT|NGN|PYG|TZS|UGX|UZS|VND/;

function estimateUnitsPerDollar(currency: string): number {
  if (THOUSANDS_TO_THE_DOLLAR.test(currency)) return 1000;
  return HUNDREDS_TO_THE_DOLLAR.test(currency) ? 100 : 1;
}

/** Lists the prices that can show a wrong scale, with the best evidence first. */
function listPrices(totals: MoneyTotals, unitsPerDollar: number): [keyof typeof PLAUSIBLE_PRICES, number][] {
  const { rows, cost, impressions, clicks } = totals;
  const prices: ReturnType<typeof listPrices> = [];
  if (impressions > 0) prices.push(['impression', cost / impressions]);
  if (clicks > 0 && cost > impressions * MAX_REACH_PRICE * unitsPerDollar) prices.push(['click', cost / clicks]);
  // Micros are whole numbers, so costs with fractions are believed when there is nothing to compare them with.
  if (prices.length === 0 && Number.isInteger(cost)) prices.push(['row', cost / rows]);
  return prices;
}

/** `wasDivided` says that a profile took the costs for micros, which a price that is too low then disproves. */
export function checkPrices(totals: MoneyTotals, currency: string, wasDivided: boolean): void {
  const { cost, revenue } = totals;
  if (cost <= 0) return;
  const unitsPerDollar = estimateUnitsPerDollar(currency);
  const asWritten = { option: 'divide' as const, value: '1', condition: 'If they are right as they are written' };
  for (const [item, price] of listPrices(totals, unitsPerDollar)) {
    const [lowest, highest] = PLAUSIBLE_PRICES[item];
    if (wasDivided && price < lowest) {
      const problem = `such a file usually has its costs in micros, but then each ${item} would cost next to nothing.`;
      throw new AmbiguityError({ problem, fixes: [asWritten] });
    }
    if (price <= highest * unitsPerDollar) continue;
    const isRevenuePlain = revenue > 0 && revenue < cost / 1000;
    throw new AmbiguityError({
      problem: `its costs come to ${formatMoneyIn(price, currency)} for each ${item}, which is implausible.`,
      fixes: [
        { option: 'divide', value: `${isRevenuePlain ? 'cost=' : ''}${MICROS}`, condition: 'If they are in micros' },
        asWritten,
      ],
    });
  }
}
