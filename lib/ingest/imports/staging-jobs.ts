/** Stores a file's records all or nothing: the whole file is staged before any of it is published. */
import type { Day } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { loadErasureScreen } from '../../platform/inputs/erasures.ts';
import type { StoreCounts } from '../../platform/inputs/input.ts';
import type { Context } from '../../platform/process/context.ts';
import { DEFAULT_SOURCE, nextTimestamp } from '../deliveries.ts';
import { ingestImportKinds } from '../jobs.ts';
import { listSources } from '../units/store.ts';
import { advanceImport, getImportKind } from './publish-jobs.ts';
import { findIdenticalImport, type Import } from './record.ts';
import { dropAbandoned, dropStaged, type ImportKind, insertStaged, listImports, summarizeStaged } from './store.ts';

interface IncomingFile {
  /** The name of an `ImportKind`. */
  kind: string;
  path: string;
  /** The source of the records that name none. */
  source?: string;
  /** Valid records. If the iterator throws, nothing of the file is kept. */
  batches: AsyncIterable<unknown[]> | Iterable<unknown[]>;
  /** Is told how many records of a batch were left out, because their advertiser has been erased. */
  onErased?(count: number): void;
  /** The last day that an export says it covers, which may be later than its last row. It is read after `batches`. */
  coversThrough?: Day | (() => Day | undefined);
}

export interface ImportOutcome extends StoreCounts {
  /** The id that `undoImport` takes. A file that was imported before has that import's id, and an empty file has none. */
  id: number | null;
  /** The earlier figures that it replaced, or would replace, by the file that had brought them. `path` is null for streamed ones. */
  replaced?: { path: string | null; rows: number }[];
}

/** Each insert costs some milliseconds and leaves a part to merge, so small batches are joined up to this size. */
const MIN_INSERT_BYTES = 4_000_000;

/** Writes the records to the staging table, and returns their number. It reads ahead while an insert is running. */
async function writeStaged(context: Context, file: IncomingFile, kind: ImportKind, id: number): Promise<number> {
  const zone = getTimeZone(context.settings.timeZone);
  const delivery = { id, source: file.source ?? DEFAULT_SOURCE, offset: 0 };
  let columns: string[] = [];
  let chunks: Uint8Array[] = [];
  let bufferedBytes = 0;
  let inserting = Promise.resolve();

  async function flush(): Promise<void> {
    await inserting;
    inserting = insertStaged(context.store, kind.name, { columns, bytes: Buffer.concat(chunks) });
    // The next await throws a failure. Until then it must not count as an unhandled rejection.
    inserting.catch(() => {});
    chunks = [];
    bufferedBytes = 0;
  }

  try {
    const screen = await loadErasureScreen(context.store);
    for await (const records of file.batches) {
      const batch = records.map((record) => screen.apply(kind.schema, record, delivery.source)).filter(Boolean);
      if (batch.length < records.length) file.onErased?.(records.length - batch.length);
      const encoded = kind.encode(batch, delivery, zone);
      columns = encoded.columns;
      chunks.push(encoded.bytes);
      bufferedBytes += encoded.bytes.length;
      delivery.offset += batch.length;
      if (bufferedBytes >= MIN_INSERT_BYTES) await flush();
    }
    await flush();
  } finally {
    await inserting;
  }
  return delivery.offset;
}

/** Reads a file to its end. Nothing of it is visible until `publishFile`. */
export async function stageFile(context: Context, file: IncomingFile, kinds = ingestImportKinds): Promise<Import> {
  const { store, settings } = context;
  const { kind, path } = file;
  const importKind = getImportKind(kinds, kind);
  const id = nextTimestamp();
  const today = getTimeZone(settings.timeZone).today();
  try {
    const [rows] = await Promise.all([writeStaged(context, file, importKind, id), dropAbandoned(store, kind)]);
    const staged = await summarizeStaged(store, kind, id);
    if (staged.rows !== rows) throw new UserError('conflict', `The store lost part of ${path}. Import it again.`);
    const lastDay = typeof file.coversThrough === 'function' ? file.coversThrough() : file.coversThrough;
    for (const { days } of staged.sources) if (lastDay && lastDay > days[days.length - 1]) days.push(lastDay);
    const record: Import = {
      id,
      state: 'staged',
      path,
      kind,
      at: new Date().toISOString(),
      stored: 0,
      today,
      ...staged,
    };
    await importKind.checkStaged?.(store, record);
    return record;
  } catch (error) {
    await dropStaged(store, kind, id);
    throw error;
  }
}

const nameImports = (counts: { id: number; rows: number }[], imports: Import[]) =>
  counts.map(({ id, rows }) => ({ path: imports.find((record) => record.id === id)?.path ?? null, rows }));

/** Reads a file to its end and keeps nothing. It is staged only if there are stored figures to compare it with. */
export async function previewFile(context: Context, file: IncomingFile, kinds: ImportKind[]): Promise<ImportOutcome> {
  const { store } = context;
  const kind = getImportKind(kinds, file.kind);
  const outcome = { id: null, stored: 0, duplicate: 0 };
  if (!kind.countToReplace || (await listSources(store)).length === 0) {
    for await (const batch of file.batches) outcome.stored += batch.length;
    return outcome;
  }
  const id = nextTimestamp();
  try {
    outcome.stored = await writeStaged(context, file, kind, id);
    const counts = await kind.countToReplace(store, { id, ...(await summarizeStaged(store, kind.name, id)) });
    return { ...outcome, ...(counts.length > 0 && { replaced: nameImports(counts, await listImports(store)) }) };
  } finally {
    await dropStaged(store, kind.name, id);
  }
}

/** Makes a staged file visible, unless it is empty, or was imported before and still stands. If that fails, the import is undone. */
export async function publishFile(context: Context, record: Import, kinds: ImportKind[]): Promise<ImportOutcome> {
  const { id, kind, rows } = record;
  const { mayBeOutdated, countReplaced } = getImportKind(kinds, kind);
  const imports = await listImports(context.store);
  const earlier = findIdenticalImport(record, imports);
  if (rows === 0 || (earlier && !(await mayBeOutdated?.(context.store, earlier)))) {
    await dropStaged(context.store, kind, id);
    return { id: earlier?.id ?? null, stored: 0, duplicate: rows };
  }
  try {
    const { stored } = await advanceImport(context, record, kinds);
    const counts = (stored > 0 && (await countReplaced?.(context.store, record))) || [];
    const replaced = nameImports(counts, imports);
    return { id, stored, duplicate: rows - stored, ...(replaced.length > 0 && { replaced }) };
  } catch (error) {
    await advanceImport(context, { ...record, state: 'undoing' }, kinds);
    throw error;
  }
}

/** Stages and publishes records that need no parsing, such as simulated ones. */
export async function ingestFile(
  context: Context,
  file: IncomingFile,
  kinds = ingestImportKinds,
): Promise<ImportOutcome> {
  return publishFile(context, await stageFile(context, file, kinds), kinds);
}
