/** One pass over a file: batches of clean records, and an account of every row that is not among them. */
import type { Report } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import type { DataFile } from './data-file.ts';
import { notData } from './not-data.ts';
import { amountOf } from './numbers.ts';
import { fileError } from './open.ts';
import { Doubt } from './spelling.ts';
import { cellsOf, isBlank, type OnShare, type Row } from './table.ts';
import { Tally, type Totals } from './tally.ts';
import { copyOf } from './text.ts';

export interface Remark {
  line: number;
  reason: string;
}

export interface Account extends Partial<Totals> {
  /** Rows of data, the rejected ones included. */
  read: number;
  rejected: number;
  /** The first thousand rejected rows. */
  errors: Remark[];
  /** The first thousand rows that are no data. */
  skipped: (Remark & { text: string })[];
  warnings: string[];
}

const MOST_REMARKS = 1000;

/** `account` is complete once `batches` has ended. That throws if the file proves ambiguous, maybe only at its end. */
export function readRecords(
  file: DataFile,
  onShare?: OnShare,
): { batches: AsyncGenerator<unknown[]>; account: Account } {
  const { table, layout } = file;
  const account: Account = { read: 0, rejected: 0, errors: [], skipped: [], warnings: [] };
  const tally = layout.kind === 'reports' ? new Tally(file) : undefined;
  /** Rows that failed, and are footers unless data follows. */
  const held: { row: Row; reason: string }[] = [];
  let statedCost = 0;

  function rejectHeld(): void {
    for (const { row, reason } of held.splice(0)) {
      account.read++;
      if (account.rejected++ < MOST_REMARKS) account.errors.push({ line: row.line, reason: copyOf(reason) });
    }
  }

  function skip(row: Row, reason: string): void {
    if (account.skipped.length === MOST_REMARKS) return;
    const filled = cellsOf(row).filter((cell) => !isBlank(cell));
    account.skipped.push({ line: row.line, reason, text: copyOf(filled.join(', ').slice(0, 80)) });
  }

  function fail(row: Row, error: UserError): void {
    const reason = notData(table, layout, row);
    if (reason === 'total' && tally) {
      const { point = 0, comma = 0 } = amountOf(String(table.cellOf(layout.fields.cost[0])(row.value)));
      statedCost += Math.max(point, comma);
    }
    if (reason && reason !== 'note') skip(row, reason);
    else if (error.code === 'ambiguous') throw error;
    else if (held.push({ row, reason: error.message }) > MOST_REMARKS || !reason) rejectHeld();
  }

  async function take(rows: Row[]): Promise<unknown[]> {
    const records: unknown[] = [];
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at];
      try {
        if (row.fault) throw new UserError('invalid', row.fault);
        const record = file.read(row.value);
        const excuse = tally?.add(record as Report, row.value);
        if (excuse) skip(row, excuse);
        else records.push(record);
        if (held.length > 0) rejectHeld();
      } catch (error) {
        if (error instanceof Doubt) {
          if (notData(table, layout, row) === 'total') skip(row, 'total');
          else await error.settle(rows[at--].line);
        } else if (error instanceof UserError) fail(row, error);
        else throw error;
      }
    }
    account.read += records.length;
    return records;
  }

  async function* batches(): AsyncGenerator<unknown[]> {
    try {
      for (const row of table.titles) skip(row, 'title');
      for await (const rows of table.rows(onShare)) {
        const records = await take(rows);
        if (records.length > 0) yield records;
      }
      for (const { row } of held) skip(row, 'footer');
      Object.assign(account, tally?.finish());
    } catch (error) {
      throw fileError(file.path, error);
    }
    account.warnings.push(...file.warnings);
    if (account.read === 0) account.warnings.push('it has no rows of data');
    // Subtotals that look like data would count the cost twice.
    if (statedCost > 0 && (account.cost ?? 0) > 1.5 * statedCost) {
      account.warnings.push(
        `its rows cost ${account.cost}, but its totals say ${statedCost}. Are some rows subtotals?`,
      );
    }
  }

  return { batches: batches(), account };
}
