/** Tables and paragraphs for a terminal. */
import stringWidth from 'string-width';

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
