import type { Getter } from '../../records/mapping.ts';

export interface Row {
  /** Counted from 1, as an editor or a spreadsheet shows it. */
  line: number;
  /** The cells of a line or a sheet's row, or the object of JSON or Parquet. */
  value: unknown;
  /** Why the row could not be taken apart. */
  fault?: string;
}

export type OnShare = (share: number) => void;

/** Reads from the start each time that it is called, a batch at a time, and leaves out blank rows. */
export type Rows = (onShare?: OnShare) => AsyncGenerator<Row[]>;

/** What every format of file is reduced to. */
export interface Table {
  format: string;
  columns: string[];
  /** Gets a column's cell from a row's value. */
  cellOf(column: number): Getter;
  /** The rows above the header. */
  titles: Row[];
  /** The first rows of data. */
  sample: Row[];
  rows: Rows;
}

/** How many of a row's cells are names of columns that we know. */
export type HeaderScore = (cells: unknown[]) => number;

export const isBlank = (cell: unknown): boolean => cell === null || cell === undefined || String(cell).trim() === '';

export const cellsOf = ({ value }: Row): unknown[] =>
  typeof value === 'object' ? Object.values(value ?? {}) : [value];

const MOST_TITLES = 100;
/** As many as a spreadsheet has. */
export const MOST_COLUMNS = 16_384;

/** The row that names the most columns that we know, or failing that the widest. */
export function findHeader(head: Row[], scoreOf: HeaderScore): { header: Row | undefined; score: number } {
  let best = { header: head.at(0), score: 0 };
  for (const row of head.slice(0, MOST_TITLES)) {
    const cells = cellsOf(row).filter((cell, column) => column < MOST_COLUMNS && !isBlank(cell));
    const score = (cells.length > 1 ? scoreOf(cells) : 0) + cells.length / (cells.length + 1);
    if (score > best.score) best = { header: row, score };
  }
  return best;
}

/** A table of cells. A row of another width than its header has probably shifted, so it is marked. */
export function gridTable(format: string, head: Row[], grid: Rows, scoreOf: HeaderScore): Table {
  const { header = { line: 0, value: [] } } = findHeader(head, scoreOf);
  const names = cellsOf(header).map((cell) => String(cell ?? '').trim());
  const width = names.findLastIndex(Boolean) + 1;
  const isData = (row: Row): boolean => {
    const cells = row.value as unknown[];
    if (cells.length < width) row.fault ??= `it has ${cells.length} of ${width} cells`;
    if (cells.length > names.length && !cells.slice(names.length).every(isBlank)) {
      row.fault ??= `it has ${cells.length} cells, and the header ${width}`;
    }
    return row.line > header.line;
  };
  return {
    format,
    columns: names.slice(0, width),
    cellOf: (column) => (cells) => (cells as unknown[])[column],
    titles: head.filter((row) => row.line < header.line),
    sample: head.filter(isData),
    async *rows(onShare) {
      for await (const batch of grid(onShare)) yield batch.filter(isData);
    },
  };
}

export const BATCH_ROWS = 4096;

/** Libraries hand over a time that has no zone as if it were UTC. Without its Z, it is read in the account's zone. */
export const wallTime = (cell: unknown): unknown => (cell instanceof Date ? cell.toJSON()?.slice(0, -1) : cell);
