/** Parses numbers as people and spreadsheets write them, in any locale. */

export type DecimalMark = 'point' | 'comma';

/** No number, date or column's name is longer, and our patterns would be slow on a very long cell. */
export const MAX_VALUE_LENGTH = 200;

const CURRENCY_CODES = Intl.supportedValuesOf('currency').join('|');
const CURRENCY = `[A-Z]{0,3}\\p{Sc}[A-Z]{0,2}|${CURRENCY_CODES}|Rs\\.?|Rp\\.?|RM|kr\\.?|zł|Kč|Ft|lei|TL|Fr\\.|S/\\.?|руб\\.?|р\\.|円|元|원`;
/** Captures a sign, a currency, a sign after that, the digits, an exponent, a trailing currency and a trailing sign. */
const AMOUNT = new RegExp(
  `^([-−+(])? ?(${CURRENCY})? ?([-−(])?([\\d.,][\\d.,'’ ]*?)(e[+-]?\\d+)? ?(${CURRENCY})? ?([-)])?$`,
  'iu',
);
const CURRENCY_IN_NAME = new RegExp(`(?:[ _,([]|(?=\\p{Sc}))+(?:in )?(${CURRENCY})[ )\\]]*$`, 'iu');

/** The digits may be grouped in threes or, with a decimal point, in India's lakhs (1,23,456.5). */
const WITH_POINT = /^(\d*|[1-9]\d{0,2}((,\d\d)*(,\d{3})+|(['’ ]\d{3})+))(\.\d*)?$/;
const WITH_COMMA = /^(\d*|[1-9]\d{0,2}((\.\d{3})+|(['’ ]\d{3})+))(,\d+)?$/;

/** A text's value under each decimal mark. A mark by which it cannot be read has no value. */
export type Amount = { [mark in DecimalMark]?: number } & { currency?: string };

export function parseAmount(text: string): Amount {
  if (text.length > MAX_VALUE_LENGTH) return {};
  const [, leadingSign, leadingCurrency, innerSign, digits = '', exponent = '', trailingCurrency, trailingSign] =
    AMOUNT.exec(text.normalize('NFKC').trim()) ?? [];
  // Accountants write a refund as (12.50) or 12.50-.
  const minus = /[-−(]/.test(`${leadingSign}${innerSign}${trailingSign}`) ? '-' : '';
  const toNumber = (plain: string): number => Number(`${minus}${plain}${exponent}`);
  if (!/\d/.test(digits)) return {};
  // Digits before an exponent are never grouped, so their mark is the decimal one.
  if (exponent && /^\d[.,]\d+$/.test(digits)) {
    const value = toNumber(digits.replace(',', '.'));
    return { point: value, comma: value, currency: leadingCurrency ?? trailingCurrency };
  }
  return {
    point: WITH_POINT.test(digits) ? toNumber(digits.replace(/[^\d.]/g, '')) : undefined,
    comma: WITH_COMMA.test(digits) ? toNumber(digits.replace(/[^\d,]/g, '').replace(',', '.')) : undefined,
    currency: leadingCurrency ?? trailingCurrency,
  };
}

const ZERO = '0'.charCodeAt(0);
const POINT = '.'.charCodeAt(0);
const MAX_EXACT_DIGITS = 15;

/**
 * The fast path for nearly every cell: digits with at most one point. It returns -1 for any other text, and is twice
 * as fast as a pattern followed by Number.
 */
export function parsePlainNumber(text: string): number {
  let digits = 0;
  let scale = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= ZERO && code <= ZERO + 9) {
      digits = digits * 10 + (code - ZERO);
      scale *= 10;
    } else if (code === POINT && scale === 0 && index > 0) scale = 1;
    else return -1;
  }
  // Up to 15 digits both numbers are exact, so their quotient is the nearest double.
  return text.length > MAX_EXACT_DIGITS ? Number(text) : digits / (scale || 1);
}

/** Returns the decimal mark if only one fits the cell. So 12,5 and 1,234.5 each give a mark, and 1,234 gives none. */
export function detectDecimalMark(cell: unknown): DecimalMark | undefined {
  const { point, comma } = typeof cell === 'string' ? parseAmount(cell.replace('%', '')) : ({} as Amount);
  if ((point === undefined) !== (comma === undefined)) return point === undefined ? 'comma' : 'point';
}

/**
 * Impressions and clicks are whole numbers, so the separator in 1,234 or 1.234 groups their digits, and the decimal
 * mark is the other one. The exception is 12.000, which is how a database may write 12.
 */
export function detectMarkInCount(cell: unknown): DecimalMark | undefined {
  const [, separator] = /^\s*[1-9]\d{0,2}(,|\.(?!000))\d{3}\s*$/.exec(String(cell)) ?? [];
  if (separator) return separator === ',' ? 'point' : 'comma';
}

export const isDash = (cell: unknown): boolean => typeof cell === 'string' && /^\s*[-–—]{1,3}\s*$/.test(cell);

/** Whether a cell is empty, or holds a placeholder such as "--" or "n/a". */
export const isMissing = (cell: unknown): boolean =>
  typeof cell === 'string'
    ? /^([-–—]{0,3}|n\/?a|#n\/a|nan|null|none|\\N)$/i.test(cell.trim())
    : (cell ?? null) === null || Number.isNaN(cell);

/** Splits "Amount spent (USD)" into the name "Amount spent" and the currency USD. */
export function splitCurrency(column: string): { name: string; currency?: string } {
  const name = column.normalize('NFKC');
  const found = name.length <= MAX_VALUE_LENGTH && CURRENCY_IN_NAME.exec(name);
  return found ? { name: name.slice(0, found.index), currency: found[1] } : { name };
}

const EXCEL_DIGITS = 15;

/** Excel also keeps only 15 digits of a number that it shows in full. Three zeros after them are hardly chance. */
export function hasRoundedIds(cells: unknown[]): boolean {
  const tails = [...new Set(cells.map(String))].filter((id) => /^\d+$/.test(id)).map((id) => id.slice(EXCEL_DIGITS));
  return cells.some(isRoundedId) || /^0{3,}$/.test(tails.join(''));
}

/** Excel shows a long id as 1.20208E+17, and saves it that way, so that many campaigns end up with the same id. */
export const isRoundedId = (cell: unknown): boolean => typeof cell === 'string' && /^\d([.,]\d+)?E\+\d\d$/i.test(cell);
