/** Lays out tables and paragraphs for a terminal. */
import stringWidth from 'string-width';

/** Lines up rows under their keys. A column whose cells all start with a number is aligned to the right. */
export function formatTable(rows: Record<string, string | number>[]): string {
  const columns = Object.keys(rows[0] ?? {}).map((heading) => {
    const cells = rows.map((row) => String(row[heading] ?? '').replace(/\s+/g, ' '));
    const isNumeric = cells.every((cell) => /^([-+]?[\d,.]*[%x]?)( \(.*\))?$/.test(cell));
    const width = cells.reduce((widest, cell) => Math.max(widest, stringWidth(cell)), stringWidth(heading));
    return [heading, ...cells].map((cell) => {
      const padding = ' '.repeat(width - stringWidth(cell));
      return isNumeric ? padding + cell : cell + padding;
    });
  });
  const formatLine = (_: string, row: number): string => columns.map((cells) => cells[row]).join('  ');
  return (columns[0] ?? []).map((cell, row) => formatLine(cell, row).trimEnd()).join('\n');
}

/** Puts a blank line between paragraphs. Empty ones are left out. */
export const joinParagraphs = (...parts: (string | false | null | undefined)[]): string =>
  parts.filter(Boolean).join('\n\n');
