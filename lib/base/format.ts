/** Formats numbers for commands, the console and messages. A missing value is shown as a dash. */

type MaybeNumber = number | null | undefined;

const isKnown = (value: MaybeNumber): value is number => Number.isFinite(value);

/** The thousands separators are inserted here, because creating an Intl.NumberFormat slows a command's start. */
export function formatDecimal(value: MaybeNumber, digits = 3): string {
  if (!isKnown(value)) return '-';
  // A small negative value must not be shown as "-0.00".
  const fixed = value.toFixed(digits).replace(/^-(?=[0.]+$)/, '');
  return fixed.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

export const formatCount = (value: MaybeNumber): string => formatDecimal(value, 0);

/** Shows no currency symbol, because all money is in the account's own currency. */
export const formatMoney = (value: MaybeNumber): string => formatDecimal(value, 2);

export const formatPercent = (share: MaybeNumber, digits = 0): string =>
  isKnown(share) ? `${formatDecimal(100 * share, digits)}%` : '-';

/** Puts a plus before a figure that is above zero: `withSign(formatPercent(0.05))` is "+5%". */
export const withSign = (figure: string): string => (/^[\d,.]*[1-9]/.test(figure) ? `+${figure}` : figure);

export const pluralize = (amount: number, noun: string): string =>
  `${formatCount(amount)} ${noun}${amount === 1 ? '' : 's'}`;

/** Writes an amount with its currency, if there is one, as in "12.50 EUR". */
export const formatMoneyIn = (value: MaybeNumber, currency: string | null): string =>
  currency ? `${formatMoney(value)} ${currency}` : formatMoney(value);

/** Names the currency after a heading, as in "Cost (EUR)". Some stores name no currency. */
export const labelMoney = (heading: string, currency: string | null): string =>
  currency ? `${heading} (${currency})` : heading;
