/** Imports files: it opens each one, chooses its source, reads its records and stores them. */
import { basename } from 'node:path';
import type { Report } from '../../../schemas/generated.ts';
import { type Day, parseDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import { recordRejections } from '../../platform/inputs/rejections.ts';
import type { Context } from '../../platform/process/context.ts';
import type { Mapping } from '../../records/mapping.ts';
import { adoptCurrency, findMissingRate } from '../currency/exchange.ts';
import { loadExchange } from '../currency/store.ts';
import { DEFAULT_SOURCE } from '../deliveries.ts';
import { type DataFile, listUnreadColumns, openDataFile } from '../files/data-file.ts';
import type { FileOptions } from '../files/options.ts';
import { type ReadSummary, readRecords } from '../files/read.ts';
import { ingestImportKinds } from '../jobs.ts';
import { listSources } from '../units/store.ts';
import { listMappings, rememberSignals, saveMapping, validateMappingName } from './mapping-store.ts';
import { fitToStore } from './source-jobs.ts';
import { type ImportOutcome, previewFile, publishFile, stageFile } from './staging-jobs.ts';
import type { ImportKind } from './store.ts';

export interface ImportOptions extends FileOptions {
  /** The name under which the options are saved, for the next file of this layout. */
  saveMapping?: string;
  /** The name under which the import is listed, in place of the path of an upload's temporary copy. */
  listedAs?: string;
  dryRun?: boolean;
  progress?: Progress;
}

/** What was understood of a file, and what became of its rows. A dry run counts every valid row as stored. */
export interface ImportedFile extends ReadSummary, ImportOutcome {
  path: string;
  kind: string;
  format: string;
  /** The names of each field's columns. */
  columns: Mapping;
  unread_columns: string[];
  /** The name of the saved mapping that holds for files of this layout. */
  mapping: string | null;
  /** The source of the rows that name none. */
  source: string;
  dry_run: boolean;
}

export interface ImportResult {
  files: ImportedFile[];
}

async function* visitReports(
  batches: AsyncIterable<unknown[]>,
  visit: (report: Report) => void,
): AsyncGenerator<unknown[]> {
  for await (const batch of batches) {
    for (const report of batch) visit(report as Report);
    yield batch;
  }
}

/** A dry run only warns, since the rates may be in another of its files. `firstDates` has each currency's first day. */
async function warnOfMissingRates(
  { store }: Context,
  firstDates: Map<string, string>,
  summary: ReadSummary,
): Promise<void> {
  const exchange = adoptCurrency(await loadExchange(store), [...firstDates.keys()]);
  for (const [currency, date] of firstDates) {
    const problem = findMissingRate(exchange, currency, parseDay(date));
    if (!problem) continue;
    summary.warnings.push(problem);
    summary.warning_details.push({ problem, fixes: [] });
  }
}

/** A file that has been read to its end, and is being published. */
interface PendingImport {
  file: DataFile;
  sources: { source: string }[];
  result: Promise<ImportedFile>;
}

async function startImport(
  context: Context,
  file: DataFile,
  options: ImportOptions,
  kinds: ImportKind[],
): Promise<PendingImport> {
  const { dryRun = false, progress = noProgress } = options;
  const { path, layout, columns, table } = file;
  const { kind } = layout;
  const source = await fitToStore(context.store, file);
  const { batches, summary } = readRecords(file, (share) => progress(`reading ${basename(path)}`, share));
  const details = {
    format: table.format,
    columns,
    unread_columns: listUnreadColumns(file),
    mapping: file.options.mapping ?? null,
    source,
    dry_run: dryRun,
  };
  const describe = (outcome: ImportOutcome): ImportedFile => ({ path, kind, ...outcome, ...summary, ...details });

  const firstDates = new Map<string, string>();
  function visit(report: Report): void {
    const { currency, date } = report;
    // A platform's export belongs to one advertiser. Saying so keeps a pause of all its campaigns from being an outage.
    if (layout.platform) report.advertiser_id ??= source;
    if (dryRun && currency && date <= (firstDates.get(currency) ?? date)) firstDates.set(currency, date);
  }
  function onErased(count: number): void {
    summary.left_out['erased advertiser'] = (summary.left_out['erased advertiser'] ?? 0) + count;
  }
  const records = kind === 'reports' ? visitReports(batches, visit) : batches;
  const incoming = { kind, path: options.listedAs ?? path, source, batches: records, onErased };
  if (dryRun) {
    const outcome = await previewFile(context, incoming, kinds);
    await warnOfMissingRates(context, firstDates, summary);
    return { file, sources: [], result: Promise.resolve(describe(outcome)) };
  }
  // Today is not over, so having no row for it yet says nothing.
  const yesterday = getTimeZone(context.settings.timeZone).today() - 1;
  const coversThrough = (): Day | undefined =>
    summary.covers_through ? Math.min(parseDay(summary.covers_through), yesterday) : undefined;
  const staged = await stageFile(context, { ...incoming, coversThrough }, kinds);
  progress(`storing ${basename(path)}`, 0);
  const result = publishFile(context, staged, kinds).then(async (outcome) => {
    const reasons = summary.errors.map(({ line, reason }) => `line ${line}: ${reason}`);
    await recordRejections(context.store, { origin: basename(path), kind, rejected: summary.rejected, reasons });
    const { store } = context;
    const mapping = await (options.saveMapping
      ? saveMapping(store, file, options.saveMapping)
      : rememberSignals(store, file));
    return { ...describe(outcome), mapping: mapping ?? null };
  });
  // `importFiles` awaits it later. Until then a failure must not count as an unhandled rejection.
  result.catch(() => {});
  return { file, sources: staged.sources, result };
}

/** A file is read while the one before it is published, unless it may repeat that one's rows, or need its source or rates. */
async function dependsOn({ store }: Context, { layout }: DataFile, earlier: PendingImport): Promise<boolean> {
  if ([layout.kind, 'rates'].includes(earlier.file.layout.kind)) return true;
  return [...earlier.sources, ...(await listSources(store))].some(({ source }) => source !== DEFAULT_SOURCE);
}

/**
 * Stores each file whole or not at all, and none until every header is understood. Files are stored in the order of
 * `kinds`, and reported in the order of `paths`.
 */
export async function importFiles(
  context: Context,
  paths: string[],
  options: ImportOptions = {},
  kinds = ingestImportKinds,
): Promise<ImportResult> {
  if (options.saveMapping !== undefined) validateMappingName(options.saveMapping);
  const [savedMappings, reportingCurrency] = await Promise.all([
    listMappings(context.store),
    loadReportingCurrency(context.store),
  ]);
  const fileOptions = { ...options, savedMappings, reportingCurrency };
  const files: DataFile[] = [];
  for (const path of paths) files.push(await openDataFile(path, fileOptions, context.settings.timeZone, kinds));
  if (options.saveMapping && new Set(files.map(({ layout }) => layout.kind)).size > 1) {
    throw new UserError('usage', 'A mapping is for one kind of file. Import the others separately.');
  }
  const pending: PendingImport[] = [];
  const listResults = (): Promise<ImportedFile>[] => pending.map(({ result }) => result);
  try {
    for (const file of kinds.flatMap(({ name }) => files.filter(({ layout }) => layout.kind === name))) {
      const earlier = pending.at(-1);
      if (earlier && (await dependsOn(context, file, earlier))) await Promise.all(listResults());
      pending.push(await startImport(context, file, options, kinds));
    }
    pending.sort((a, b) => files.indexOf(a.file) - files.indexOf(b.file));
    return { files: await Promise.all(listResults()) };
  } catch (error) {
    const settled = await Promise.allSettled(listResults());
    const imported = settled.flatMap((result) => (result.status === 'fulfilled' ? result.value.path : []));
    if (error instanceof UserError && imported.length > 0 && !options.dryRun) {
      error.message += `\nAlready imported: ${imported.join(', ')}`;
    }
    throw error;
  }
}
