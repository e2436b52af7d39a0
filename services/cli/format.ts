/** Numbers and tables for people. An absent value shows as a dash. */
import stringWidth from 'string-width';

type Maybe = number | null | undefined;
const isAbsent = (value: Maybe): value is null | undefined => value == null || Number.isNaN(value);

export const decimal = (value: Maybe, digits = 3): string =>
  isAbsent(value) ? '-' : value.toFixed(digits).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
export const count = (value: Maybe): string => decimal(value, 0);
export const money = (value: Maybe): string => decimal(value, 2);
export const percent = (share: Maybe, digits = 0): string =>
  isAbsent(share) ? '-' : `${decimal(100 * share, digits)}%`;
export const plural = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`;

/** Lines up rows under their keys. A column whose cells all start with a figure is set to the right. */
export function table(rows: Record<string, string | number>[]): string {
  const columns = Object.keys(rows[0] ?? {}).map((heading) => {
    const cells = rows.map((row) => String(row[heading] ?? '').replace(/\s+/g, ' '));
    const isFigures = cells.every((cell) => /^([-+]?[\d,.]*[%x]?)( \(.*\))?$/.test(cell));
    const width = cells.reduce((widest, cell) => Math.max(widest, stringWidth(cell)), stringWidth(heading));
    return [heading, ...cells].map((cell) => {
      const padding = ' '.repeat(width - stringWidth(cell));
      return isFigures ? padding + cell : cell + padding;
    });
  });
  const line = (_: string, row: number): string => columns.map((cells) => cells[row]).join('  ');
  return (columns[0] ?? []).map((cell, row) => line(cell, row).trimEnd()).join('\n');
}

/** Paragraphs with a blank line between them. Empty ones are left out. */
export const paragraphs = (...parts: (string | false | null | undefined)[]): string =>
  parts.filter(Boolean).join('\n\n');
