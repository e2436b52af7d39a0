/** Numbers as people read them, for commands, the console and messages. An absent value shows as a dash. */

type Maybe = number | null | undefined;

const isKnown = (value: Maybe): value is number => Number.isFinite(value);

/** Thousands are marked by hand, since the first Intl.NumberFormat adds 10 ms to a command's start. */
export function decimal(value: Maybe, digits = 3): string {
  if (!isKnown(value)) return '-';
  const fixed = value.toFixed(digits).replace(/^-(?=[0.]+$)/, '');
  return fixed.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

export const count = (value: Maybe): string => decimal(value, 0);

/** Without a sign, since money is in the account's currency. */
export const money = (value: Maybe): string => decimal(value, 2);

export const percent = (share: Maybe, digits = 0): string =>
  isKnown(share) ? `${decimal(100 * share, digits)}%` : '-';

/** Puts a plus before a figure that is above zero: `signed(percent(0.05))` is "+5%". */
export const signed = (figure: string): string => (/^[\d,.]*[1-9]/.test(figure) ? `+${figure}` : figure);

export const plural = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`;

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
