/** The table of rows and columns that every file format is read into, and the search for its header. */
import type { Getter } from '../../../records/mapping.ts';

export interface FileRow {
  /** Counted from 1, as an editor or a spreadsheet shows it. */
  line: number;
  /** An array of cells for CSV and workbooks, and an object for JSON and Parquet. */
  value: unknown;
  /** Why the line could not be split into a row's cells. */
  fault?: string;
}

/** Receives the share of the file that has been read, from 0 to 1. */
export type OnProgress = (share: number) => void;

/** Reads from the start each time that it is called, a batch at a time, and leaves out blank rows. */
export type RowBatches = (onProgress?: OnProgress) => AsyncGenerator<FileRow[]>;

export interface FileTable {
  /** The format's name for people, such as "TSV". */
  format: string;
  /** Whether the format suggests a decimal point, as JSON and comma-separated text do. */
  suggestsDecimalPoint: boolean;
  columns: string[];
  /** Returns the function that takes a column's cell from a row's value. */
  cellGetter(column: number): Getter;
  /** The rows above the header. */
  titles: FileRow[];
  /** The first rows of data. */
  sample: FileRow[];
  rows: RowBatches;
}

/** Counts the cells of a row that are names of known columns. */
export type HeaderScorer = (cells: unknown[]) => number;

export const BATCH_ROWS = 4096;
/** The header and the sample are taken from this many rows at the top of a grid. */
export const HEAD_ROWS = 300;
/** This is Excel's limit too. */
export const MAX_COLUMNS = 16_384;
const MAX_TITLE_ROWS = 100;

export const isBlank = (cell: unknown): boolean => cell === null || cell === undefined || String(cell).trim() === '';

export function listCells({ value }: FileRow): unknown[] {
  return typeof value === 'object' ? Object.values(value ?? {}) : [value];
}

/** The header is the row that names the most known columns. Among equals it is the widest, and then the first. */
export function findHeader(head: FileRow[], scoreHeader: HeaderScorer): { header: FileRow | undefined; score: number } {
  let best = { header: head.at(0), score: 0 };
  for (const row of head.slice(0, MAX_TITLE_ROWS)) {
    const cells = listCells(row).filter((cell, column) => column < MAX_COLUMNS && !isBlank(cell));
    const tieBreak = cells.length / (cells.length + 1);
    const score = (cells.length > 1 ? scoreHeader(cells) : 0) + tieBreak;
    if (score > best.score) best = { header: row, score };
  }
  return best;
}

/** Rows of cells whose header has not been found yet. */
interface Grid extends Pick<FileTable, 'format' | 'suggestsDecimalPoint' | 'rows'> {
  /** The first rows. */
  head: FileRow[];
}

export function buildGridTable({ head, rows, ...format }: Grid, scoreHeader: HeaderScorer): FileTable {
  const { header = { line: 0, value: [] } } = findHeader(head, scoreHeader);
  const names = listCells(header).map((cell) => String(cell ?? '').trim());
  const width = names.findLastIndex(Boolean) + 1;

  /** A row of another width than the header has probably shifted, so none of its cells can be trusted. */
  function checkWidth(row: FileRow): FileRow {
    const cells = row.value as unknown[];
    const isTooWide = cells.length > names.length && !cells.slice(names.length).every(isBlank);
    if (row.fault || (cells.length >= width && !isTooWide)) return row;
    const count = isTooWide ? `${cells.length} cells, and the header ${width}` : `${cells.length} of ${width} cells`;
    return { ...row, fault: `it has ${count}` };
  }
  const selectData = (batch: FileRow[]): FileRow[] => batch.filter((row) => row.line > header.line).map(checkWidth);

  return {
    ...format,
    columns: names.slice(0, width),
    cellGetter: (column) => (cells) => (cells as unknown[])[column],
    titles: head.filter((row) => row.line < header.line),
    sample: selectData(head),
    async *rows(onProgress) {
      for await (const batch of rows(onProgress)) yield selectData(batch);
    },
  };
}

/** Libraries return a time that has no zone as a Date in UTC. As text without the Z, it is read in the account's zone. */
export const toLocalTime = (cell: unknown): unknown => (cell instanceof Date ? cell.toJSON()?.slice(0, -1) : cell);
