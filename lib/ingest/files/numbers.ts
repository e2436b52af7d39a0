/** Numbers as people and spreadsheets write them. */

export type DecimalMark = 'point' | 'comma';

/** No number, date or column's name is longer, and our patterns would be slow on a very long cell. */
export const LONGEST_VALUE = 200;

const CODES = Intl.supportedValuesOf('currency').join('|');
const CURRENCY = `[A-Z]{0,3}\\p{Sc}[A-Z]{0,2}|${CODES}|Rs\\.?|Rp\\.?|RM|kr\\.?|zł|Kč|Ft|lei|TL|Fr\\.|S/\\.?|руб\\.?|р\\.|円|元|원`;
const AMOUNT = new RegExp(
  `^([-−+(])? ?(${CURRENCY})? ?([-−(])?([\\d.,][\\d.,'’ ]*?)(e[+-]?\\d+)? ?(${CURRENCY})? ?([-)])?$`,
  'iu',
);
const CURRENCY_IN_NAME = new RegExp(`(?:[ _,([]|(?=\\p{Sc}))+(?:in )?(${CURRENCY})[ )\\]]*$`, 'iu');

/** Groups of three, or India's lakhs, and then the decimals. */
const WITH_POINT = /^(\d*|[1-9]\d{0,2}((,\d\d)*(,\d{3})+|(['’ ]\d{3})+))(\.\d*)?$/;
const WITH_COMMA = /^(\d*|[1-9]\d{0,2}((\.\d{3})+|(['’ ]\d{3})+))(,\d+)?$/;

/** What a text is worth under each decimal mark by which it can be read. */
export type Amount = { [mark in DecimalMark]?: number } & { currency?: string };

export function amountOf(text: string): Amount {
  if (text.length > LONGEST_VALUE) return {};
  const [, sign, before, inner, digits = '', exponent = '', after, last] =
    AMOUNT.exec(text.normalize('NFKC').trim()) ?? [];
  // Accounts show a refund as (12.50) or 12.50-.
  const minus = /[-−(]/.test(`${sign}${inner}${last}`) ? '-' : '';
  const value = (plain: string): number => Number(`${minus}${plain}${exponent}`);
  if (!/\d/.test(digits)) return {};
  return {
    point: WITH_POINT.test(digits) ? value(digits.replace(/[^\d.]/g, '')) : undefined,
    comma: WITH_COMMA.test(digits) ? value(digits.replace(/[^\d,]/g, '').replace(',', '.')) : undefined,
    currency: before ?? after,
  };
}

const [ZERO, POINT] = ['0'.charCodeAt(0), '.'.charCodeAt(0)];

/** Digits with at most one point, which nearly every cell is, and otherwise -1. Twice as fast as a pattern and Number. */
export function plainNumber(text: string): number {
  let digits = 0;
  let scale = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= ZERO && code <= ZERO + 9) {
      digits = digits * 10 + (code - ZERO);
      scale *= 10;
    } else if (code === POINT && scale === 0 && at > 0) scale = 1;
    else return -1;
  }
  // Up to 15 digits both numbers are exact, so their quotient is the nearest double.
  return text.length > 15 ? Number(text) : digits / (scale || 1);
}

/** The mark that a cell proves: 12,5 and 1,234.5 each prove one, and 1,234 proves nothing. */
export function markOf(cell: unknown): DecimalMark | undefined {
  const { point, comma } = typeof cell === 'string' ? amountOf(cell.replace('%', '')) : ({} as Amount);
  if ((point === undefined) !== (comma === undefined)) return point === undefined ? 'comma' : 'point';
}

/** Impressions and clicks are whole, so in them 1,234 and 1.234 prove a mark too. A database may write 12 as 12.000. */
export function markOfCount(cell: unknown): DecimalMark | undefined {
  const [, separator] = /^\s*[1-9]\d{0,2}(,|\.(?!000))\d{3}\s*$/.exec(String(cell)) ?? [];
  if (separator) return separator === ',' ? 'point' : 'comma';
}

export const isDash = (cell: unknown): boolean => typeof cell === 'string' && /^\s*[-–—]{1,3}\s*$/.test(cell);

export const isNothing = (cell: unknown): boolean =>
  typeof cell === 'string'
    ? /^([-–—]{0,3}|n\/?a|#n\/a|nan|null|none|\\N)$/i.test(cell.trim())
    : (cell ?? null) === null || Number.isNaN(cell);

/** "Amount spent (USD)" is the name "Amount spent" and the currency USD. */
export function splitCurrency(column: string): { name: string; currency?: string } {
  const name = column.normalize('NFKC');
  const found = name.length <= LONGEST_VALUE && CURRENCY_IN_NAME.exec(name);
  return found ? { name: name.slice(0, found.index), currency: found[1] } : { name };
}

/** Excel shows a long id as 1.20208E+17, and saves it so. Many campaigns then share one. */
export const isRoundedId = (cell: unknown): boolean => typeof cell === 'string' && /^\d([.,]\d+)?E\+\d\d$/i.test(cell);
