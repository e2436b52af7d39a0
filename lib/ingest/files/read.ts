/** Makes one pass over a file, and gives batches of valid records and a summary that accounts for every other row. */
import type { Report } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { AmbiguousCell, inferLocale } from './cells/locale.ts';
import { parseAmount } from './cells/numbers.ts';
import type { DataFile } from './data-file.ts';
import { describeFault, fileError } from './errors.ts';
import { type FileRow, isBlank, listCells, type OnProgress } from './formats/table.ts';
import { copyString } from './formats/text.ts';
import { classifyRow, type SkipReason } from './rows/classify.ts';
import { ReportTally, type ReportTotals } from './rows/tally.ts';

export interface RowIssue {
  line: number;
  reason: string;
}

export interface SkippedRow extends RowIssue {
  reason: SkipReason;
  /** The start of the row. */
  text: string;
}

export interface ReadSummary extends Partial<ReportTotals> {
  /** The rows of data, the rejected ones included. */
  read: number;
  rejected: number;
  /** The first thousand rejected rows. */
  errors: RowIssue[];
  /** The first thousand rows that are not data. */
  skipped: SkippedRow[];
  warnings: string[];
}

const MAX_LISTED_ROWS = 1000;
const MAX_EXCERPT_LENGTH = 80;
/** Subtotals that pass for data double a file's cost, so a cost of this many times its stated total gets a warning. */
const MAX_COST_TO_STATED_TOTAL = 1.5;

/** `summary` is complete once `batches` has ended. That throws if the file proves ambiguous, which may be at its end. */
export function readRecords(
  file: DataFile,
  onProgress?: OnProgress,
): { batches: AsyncGenerator<unknown[]>; summary: ReadSummary } {
  const { table, layout } = file;
  const summary: ReadSummary = { read: 0, rejected: 0, errors: [], skipped: [], warnings: [] };
  const tally = layout.kind === 'reports' ? new ReportTally(file) : undefined;
  /** Failed rows wait here, since those that look like notes are footers unless data follows them. */
  const pending: { row: FileRow; reason: string }[] = [];
  /** The sum of the cost in the file's own rows of totals. */
  let statedCost = 0;

  function rejectPending(): void {
    for (const { row, reason } of pending.splice(0)) {
      summary.read++;
      summary.rejected++;
      if (summary.errors.length < MAX_LISTED_ROWS) summary.errors.push({ line: row.line, reason: copyString(reason) });
    }
  }

  function skip(row: FileRow, reason: SkipReason): void {
    if (summary.skipped.length === MAX_LISTED_ROWS) return;
    const text = listCells(row)
      .filter((cell) => !isBlank(cell))
      .join(', ');
    summary.skipped.push({ line: row.line, reason, text: copyString(text.slice(0, MAX_EXCERPT_LENGTH)) });
  }

  function handleInvalidRow(row: FileRow, error: UserError): void {
    const rowClass = classifyRow(table, layout, row);
    if (rowClass === 'total' && tally) {
      // Taking the larger reading of an ambiguous number avoids a false warning.
      const { point = 0, comma = 0 } = parseAmount(String(table.cellGetter(layout.fields.cost[0])(row.value)));
      statedCost += Math.max(point, comma);
    }
    if (rowClass === 'total' || rowClass === 'header') {
      skip(row, rowClass);
      return;
    }
    if (error.code === 'ambiguous') throw error;
    pending.push({ row, reason: error.message });
    if (rowClass === 'data' || pending.length > MAX_LISTED_ROWS) rejectPending();
  }

  /** Adds the row's record to `records`, or accounts for the row. If it returns a cell, the row must be read again. */
  function readRow(row: FileRow, records: unknown[]): AmbiguousCell | undefined {
    try {
      if (row.fault) throw new UserError('invalid', describeFault(row.fault));
      const record = file.read(row.value);
      const skipReason = tally?.add(record as Report, row.value);
      if (skipReason) skip(row, skipReason);
      else records.push(record);
      if (pending.length > 0) rejectPending();
    } catch (error) {
      if (error instanceof UserError) handleInvalidRow(row, error);
      else if (!(error instanceof AmbiguousCell)) throw error;
      else if (classifyRow(table, layout, row) === 'total') skip(row, 'total');
      else return error;
    }
  }

  async function readBatch(rows: FileRow[]): Promise<unknown[]> {
    const records: unknown[] = [];
    for (const row of rows) {
      for (let cell = readRow(row, records); cell; cell = readRow(row, records)) {
        Object.assign(file.locale, await inferLocale(table, layout, cell, row.line));
      }
    }
    summary.read += records.length;
    return records;
  }

  async function* readBatches(): AsyncGenerator<unknown[]> {
    try {
      for (const row of table.titles) skip(row, 'title');
      for await (const rows of table.rows(onProgress)) {
        const records = await readBatch(rows);
        if (records.length > 0) yield records;
      }
      for (const { row } of pending) skip(row, 'footer');
      Object.assign(summary, tally?.finish());
    } catch (error) {
      throw fileError(file.path, error);
    }
    summary.warnings.push(...file.warnings);
    if (summary.read === 0) summary.warnings.push('it has no rows of data');
    if (statedCost > 0 && (summary.cost ?? 0) > MAX_COST_TO_STATED_TOTAL * statedCost) {
      summary.warnings.push(
        `its rows cost ${summary.cost}, but its totals say ${statedCost}. Are some rows subtotals?`,
      );
    }
  }

  return { batches: readBatches(), summary };
}
