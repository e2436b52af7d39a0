/** Makes one pass over a file, and gives batches of valid records and a summary that accounts for every other row. */
import type { Report } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { findDivisor } from '../../records/profile.ts';
import { AmbiguousCell, inferLocale } from './cells/locale.ts';
import { isMissing, parseAmount } from './cells/numbers.ts';
import type { DataFile } from './data-file.ts';
import { type Ambiguity, describeWithFlags, fileError } from './errors.ts';
import { type FileRow, isBlank, listCells, type OnProgress } from './formats/table.ts';
import { copyString } from './formats/text.ts';
import { BULK_SKIP_REASONS, type BulkSkipReason, classifyRow, type SkipReason } from './rows/classify.ts';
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
  /** How many rows of data were left out on purpose, for each reason. */
  left_out: Partial<Record<BulkSkipReason, number>>;
  /** Worded for the command line. */
  warnings: string[];
  /** The same warnings, with the options that they name as data. */
  warning_details: Ambiguity[];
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
  const summary: ReadSummary = {
    read: 0,
    rejected: 0,
    errors: [],
    skipped: [],
    left_out: {},
    warnings: [],
    warning_details: [],
  };
  const tally = layout.kind === 'reports' ? new ReportTally(file) : undefined;
  /** Failed rows wait here, since those that look like notes are footers unless data follows them. */
  const pending: { row: FileRow; reason: string }[] = [];
  /** The sum of the cost in the file's own rows of totals. */
  let statedCost = 0;
  const costField = layout.schema.fields.find(({ name }) => name === 'cost');
  const costDivisor = costField ? findDivisor(layout.divide, costField, file.columns.cost[0]) : 1;

  function rejectPending(): void {
    for (const { row, reason } of pending.splice(0)) {
      summary.read++;
      summary.rejected++;
      if (summary.errors.length < MAX_LISTED_ROWS) summary.errors.push({ line: row.line, reason: copyString(reason) });
    }
  }

  function skip(row: FileRow, reason: SkipReason): void {
    const bulkReason = BULK_SKIP_REASONS.find((each) => each === reason);
    if (bulkReason) summary.left_out[bulkReason] = (summary.left_out[bulkReason] ?? 0) + 1;
    if (bulkReason || summary.skipped.length === MAX_LISTED_ROWS) return;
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
      statedCost += Math.max(point, comma) / costDivisor;
    }
    if (rowClass === 'total' || rowClass === 'header') {
      skip(row, rowClass);
      return;
    }
    if (error.code === 'ambiguous') throw error;
    pending.push({ row, reason: error.message });
    if (rowClass === 'data' || pending.length > MAX_LISTED_ROWS) rejectPending();
  }

  const exclusions = layout.exclude.map(({ column, value }) => ({ getCell: table.cellGetter(column), value }));

  function isExcluded(row: FileRow): boolean {
    return exclusions.some(({ getCell, value }) => {
      const cell = getCell(row.value);
      return value === '' ? isMissing(cell) : String(cell).trim().toLowerCase() === value.toLowerCase();
    });
  }

  /** Adds the row's record to `records`, or accounts for the row. If it returns a cell, the row must be read again. */
  function readRow(row: FileRow, records: unknown[]): AmbiguousCell | undefined {
    try {
      if (row.fault) throw new UserError('invalid', row.fault);
      if (exclusions.length > 0 && isExcluded(row)) return void skip(row, 'excluded');
      const record = file.read(row.value);
      const skipReason = file.isOutdated?.(row.value)
        ? 'older version'
        : (file.reconcile?.(record) ?? tally?.add(record as Report, row.value));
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
    const warnings = [...file.warnings];
    if (summary.read === 0) warnings.push({ problem: 'it has no rows of data', fixes: [] });
    if (statedCost > 0 && (summary.cost ?? 0) > MAX_COST_TO_STATED_TOTAL * statedCost) {
      const problem = `its rows cost ${summary.cost}, but its totals say ${statedCost}. Are some rows subtotals?`;
      warnings.push({ problem, fixes: [] });
    }
    Object.assign(summary, { warnings: warnings.map(describeWithFlags), warning_details: warnings });
  }

  return { batches: readBatches(), summary };
}
