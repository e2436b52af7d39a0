import { basename } from 'node:path';
import type { Report } from '../../schemas/generated.ts';
import { UserError } from '../errors.ts';
import { type DataFile, type FileOptions, openDataFile } from '../files/data-file.ts';
import type { Kind } from '../files/header.ts';
import { fileError } from '../files/open.ts';
import { type Account, readRecords } from '../files/read.ts';
import { noProgress, type Progress } from '../progress.ts';
import type { Mapping } from '../records/mapping.ts';
import { noteRejections } from '../store/rejections.ts';
import { auctionLogReader } from './auction-logs.ts';
import { chooseSource } from './import-source.ts';
import { type Batch, type Counts, ingestFile } from './ingest.ts';
import type { Ports } from './ports.ts';

export interface ImportOptions extends FileOptions {
  source?: string;
  dryRun?: boolean;
  progress?: Progress;
}

/** What was understood of a file, and what became of its rows. A dry run counts as stored every row that could be. */
export interface ImportedFile extends Account, Counts {
  path: string;
  kind: Kind;
  format: string;
  /** The names of each field's columns. */
  columns: Mapping;
  /** Of the rows that name none. */
  source: string;
  /** What `undo` takes. */
  id: number | null;
  dry_run: boolean;
}

export interface ImportResult {
  files: ImportedFile[];
}

/** A platform's export is one account's, and so one advertiser's: pausing all its campaigns is no outage. */
async function* ofAdvertiser(batches: AsyncIterable<unknown[]>, advertiser: string): AsyncGenerator<unknown[]> {
  for await (const batch of batches) {
    for (const report of batch as Report[]) report.advertiser_id ??= advertiser;
    yield batch;
  }
}

async function importFile(ports: Ports, file: DataFile, options: ImportOptions): Promise<ImportedFile> {
  const { dryRun = false, progress = noProgress } = options;
  const { path, layout, columns, table } = file;
  const { kind } = layout;
  const source = options.source?.trim() || (await chooseSource(ports.store, file));
  const { batches, account } = readRecords(file, (share) => progress(`reading ${basename(path)}`, share));

  let outcome: Counts & { id?: number | null } = { stored: 0, duplicate: 0 };
  if (dryRun) for await (const batch of batches) outcome.stored += batch.length;
  else {
    const records = (layout.platform ? ofAdvertiser(batches, source) : batches) as AsyncIterable<Batch>;
    outcome = await ingestFile(ports, { kind, path, source, batches: records });
    const reasons = account.errors.map(({ line, reason }) => `line ${line}: ${reason}`);
    await noteRejections(ports.store, { origin: basename(path), kind, rejected: account.rejected, reasons });
  }
  return { path, kind, id: null, ...outcome, ...account, format: table.format, columns, source, dry_run: dryRun };
}

/** Each file is stored whole or not at all, and none is until every header is understood. */
export async function importFiles(ports: Ports, paths: string[], options: ImportOptions = {}): Promise<ImportResult> {
  const opened: DataFile[] = [];
  for (const path of paths) {
    const opening = openDataFile(path, options, ports.settings.timeZone, auctionLogReader);
    opened.push(await opening.catch((error) => Promise.reject(fileError(path, error))));
  }
  const imported = new Map<DataFile, ImportedFile>();
  const isReports = (file: DataFile): number => Number(file.layout.kind === 'reports');
  try {
    // Reports go first, since actions take their source from them.
    for (const file of opened.toSorted((a, b) => isReports(b) - isReports(a))) {
      imported.set(file, await importFile(ports, file, options));
    }
  } catch (error) {
    const done = [...imported.keys()].map((file) => file.path);
    if (error instanceof UserError && done.length > 0 && !options.dryRun)
      error.message += `\nAlready imported: ${done.join(', ')}`;
    throw error;
  }
  return { files: opened.flatMap((file) => imported.get(file) ?? []) };
}
