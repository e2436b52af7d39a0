import { basename } from 'node:path';
import type { Report } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { noteRejections } from '../../platform/inputs/rejections.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Mapping } from '../../records/mapping.ts';
import { DEFAULT_SOURCE } from '../deliveries.ts';
import { type DataFile, type FileOptions, openDataFile } from '../files/data-file.ts';
import { type Kind, SCHEMAS } from '../files/header.ts';
import { type Account, readRecords } from '../files/read.ts';
import { type Batch, type Ingested, publishFile, stageFile } from '../jobs.ts';
import { sourcesOf } from '../units/store.ts';
import { chooseSource } from './source-jobs.ts';

export interface ImportOptions extends FileOptions {
  source?: string;
  dryRun?: boolean;
  progress?: Progress;
}

/** What was understood of a file, and what became of its rows. A dry run counts as stored every row that could be. */
export interface ImportedFile extends Account, Ingested {
  path: string;
  kind: Kind;
  format: string;
  /** The names of each field's columns. */
  columns: Mapping;
  /** Of the rows that name none. */
  source: string;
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

/** A file that has been read, and whose rows are on their way into the store. */
interface Underway {
  file: DataFile;
  sources: { source: string }[];
  imported: Promise<ImportedFile>;
}

async function startImport(ports: Ports, file: DataFile, options: ImportOptions): Promise<Underway> {
  const { dryRun = false, progress = noProgress } = options;
  const { path, layout, columns, table } = file;
  const { kind } = layout;
  const source = options.source?.trim() || (await chooseSource(ports.store, file));
  const { batches, account } = readRecords(file, (share) => progress(`reading ${basename(path)}`, share));
  const described = { format: table.format, columns, source, dry_run: dryRun };
  const result = (outcome: Ingested): ImportedFile => ({ path, kind, ...outcome, ...account, ...described });

  if (dryRun) {
    let stored = 0;
    for await (const batch of batches) stored += batch.length;
    return { file, sources: [], imported: Promise.resolve(result({ id: null, stored, duplicate: 0 })) };
  }
  const records = (layout.platform ? ofAdvertiser(batches, source) : batches) as AsyncIterable<Batch>;
  const staged = await stageFile(ports, { kind, path, source, batches: records });
  const imported = publishFile(ports, staged).then(async (outcome) => {
    const reasons = account.errors.map(({ line, reason }) => `line ${line}: ${reason}`);
    await noteRejections(ports.store, { origin: basename(path), kind, rejected: account.rejected, reasons });
    return result(outcome);
  });
  // A failure is thrown when it is awaited.
  imported.catch(() => {});
  return { file, sources: staged.sources, imported };
}

/** A file waits for an earlier one whose rows it may repeat, or that may decide its source. Else it is read meanwhile. */
async function mustWait({ store }: Ports, { layout }: DataFile, earlier: Underway): Promise<boolean> {
  if (layout.kind === earlier.file.layout.kind) return true;
  return [...earlier.sources, ...(await sourcesOf(store, []))].some(({ source }) => source !== DEFAULT_SOURCE);
}

/** Each file is stored whole or not at all, and none is until every header is understood. */
export async function importFiles(ports: Ports, paths: string[], options: ImportOptions = {}): Promise<ImportResult> {
  const files: DataFile[] = [];
  for (const path of paths) files.push(await openDataFile(path, options, ports.settings.timeZone));
  const started: Underway[] = [];
  try {
    // Reports go first, since actions take their source from them.
    for (const kind of Object.keys(SCHEMAS)) {
      for (const file of files.filter(({ layout }) => layout.kind === kind)) {
        const earlier = started.at(-1);
        if (earlier && (await mustWait(ports, file, earlier))) await Promise.all(started.map((each) => each.imported));
        started.push(await startImport(ports, file, options));
      }
    }
    started.sort((a, b) => files.indexOf(a.file) - files.indexOf(b.file));
    return { files: await Promise.all(started.map((each) => each.imported)) };
  } catch (error) {
    const outcomes = await Promise.allSettled(started.map((each) => each.imported));
    const done = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value.path : []));
    if (error instanceof UserError && done.length > 0 && !options.dryRun) {
      error.message += `\nAlready imported: ${done.join(', ')}`;
    }
    throw error;
  }
}
