/** Refuses a file whose columns suggest that its money means something other than what would be stored. */
import { snakeCase } from 'es-toolkit';
import { UserError } from '../../../base/errors.ts';
import { isCurrencyCode } from '../cells/currencies.ts';
import { isMissing } from '../cells/numbers.ts';
import { AmbiguityError } from '../errors.ts';
import type { MatchContext } from './match.ts';

/** Lists the columns that hold only currency codes and that were not understood, each with its codes. */
function listUnreadCurrencies({ header, fields }: MatchContext): { column: number; key: string; codes: string[] }[] {
  const understood = [...Object.values(fields).flat(), ...header.findAll('currency')];
  return header.keys.flatMap((key, column) => {
    const cells = header.sample(column).filter((cell) => !isMissing(cell));
    if (understood.includes(column) || cells.length === 0 || !cells.every(isCurrencyCode)) return [];
    return { column, key, codes: [...new Set(cells.map((cell) => String(cell).trim().toUpperCase()))] };
  });
}

/** Codes under a name that we do not know may be about the cost, and ignoring them could add up different currencies. */
export function refuseUnreadCurrencies(context: MatchContext): void {
  // One value alone, such as "ALL" or "TOP", may be a currency's code by chance.
  const unread = listUnreadCurrencies(context).find(({ key, codes }) => codes.length > 1 || /curr|ccy/.test(key));
  if (!unread) return;
  throw new AmbiguityError({
    problem: `${context.header.describe([unread.column])} holds currencies, which may or may not be those of the costs.`,
    fixes: [
      { option: 'map', value: 'currency=COLUMN', condition: 'If they are' },
      { option: 'currency', value: 'CODE', condition: 'If all costs are in one currency' },
    ],
  });
}

/** Banks quote rates from a base, which is the inverse of ours, and warehouses keep rates into several currencies. */
export function refuseOtherCurrencyPairs(context: MatchContext, reportingCurrency?: string | null): void {
  const other = listUnreadCurrencies(context).find(
    ({ key, codes }) => !/^(to|target|quote|reporting)/.test(key) || codes.join() !== reportingCurrency,
  );
  if (!other) return;
  throw new UserError(
    'ambiguous',
    `${context.header.describe([other.column])} names a second currency, so its rates may be inverted or into another ` +
      `currency. Give only date,currency,rate, where a rate is what one unit of that currency is worth in ` +
      `${reportingCurrency ?? 'the reporting currency'}.`,
  );
}

/** A price that is a hundred times too high can still be plausible, so only the column's name shows cents. */
export function refuseCents(costColumn: string): void {
  if (!/(^|_)(cents|pence)$/.test(snakeCase(costColumn))) return;
  throw new AmbiguityError({
    problem: `"${costColumn}" seems to hold hundredths of its currency.`,
    fixes: [
      { option: 'divide', value: '100', condition: 'If it does' },
      { option: 'divide', value: '1', condition: 'If the costs are right as they are written' },
    ],
  });
}
