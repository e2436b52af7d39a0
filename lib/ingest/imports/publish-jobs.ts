/**
 * Publishes a staged file, or undoes an import. Each step is safe to repeat and is logged when it is done, so the next
 * process to open the store can finish an import or an undo that was killed.
 */
import { UserError } from '../../base/errors.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { addWithdrawals } from '../days/revision-store.ts';
import { loadLastClosedDays } from '../days/store.ts';
import { ingestImportKinds } from '../jobs.ts';
import { findDependentImport, type Import } from './record.ts';
import { deleteImported, dropStaged, type ImportKind, isStagedIntact, listImports, saveImport } from './store.ts';

/** The part of the context that is ready while the store is being opened. */
type StoreContext = Pick<Context, 'store' | 'settings'>;

/** Does the work that an import's state calls for, and returns the import in its next state. */
type Step = (context: StoreContext, record: Import, kind: ImportKind) => Promise<Import>;

const publish: Step = async ({ store, settings }, record, kind) => {
  const stored = await kind.publish(store, record, settings.timeZone);
  return { ...record, state: 'published', stored };
};

const complete: Step = async ({ store }, record, kind) => {
  await dropStaged(store, record.kind, record.id);
  await kind.afterPublish?.(store, record);
  const lastClosed = await loadLastClosedDays(store);
  const sources = record.sources.map((part) => ({ ...part, closed: lastClosed.get(part.source) ?? 0 }));
  return { ...record, state: 'done', sources };
};

const undo: Step = async ({ store }, record, kind) => {
  await dropStaged(store, record.kind, record.id);
  await deleteImported(store, record);
  await kind.afterUndo?.(store, record);
  const period = { since: Math.floor(record.id / 1000), at: Date.now() };
  const withdrawals = record.sources.map(({ source, days }) => ({ source, from: days[0], ...period }));
  // The churn model and the call list read only these kinds, and a file that added nothing has changed nothing.
  if (ingestImportKinds.includes(kind) && record.stored > 0) await addWithdrawals(store, withdrawals);
  return { ...record, state: 'undone' };
};

const NEXT_STEP: Partial<Record<Import['state'], Step>> = { staged: publish, published: complete, undoing: undo };

export function getImportKind(kinds: ImportKind[], name: string): ImportKind {
  const kind = kinds.find((candidate) => candidate.name === name);
  if (!kind) throw new Error(`"${name}" is not among the import kinds that were passed in.`);
  return kind;
}

/** Runs the steps that remain from the import's present state. */
async function resume(context: StoreContext, record: Import, kinds: ImportKind[]): Promise<Import> {
  const step = NEXT_STEP[record.state];
  if (!step) return record;
  return advanceImport(context, await step(context, record, getImportKind(kinds, record.kind)), kinds);
}

/** Logs the import's new state, and then runs the steps that follow from it. */
export async function advanceImport(context: StoreContext, record: Import, kinds: ImportKind[]): Promise<Import> {
  return resume(context, await saveImport(context.store, record), kinds);
}

async function hasLostRows(store: Store, record: Import): Promise<boolean> {
  if (record.state !== 'staged' || (await isStagedIntact(store, record))) return false;
  // Another process may just have published the rows and dropped them, but it would have logged that first.
  return (await listImports(store)).some(({ id, state }) => id === record.id && state === 'staged');
}

/** Finishes each import that was cut short, oldest first. One that has lost staged rows is undone instead. */
export async function finishInterruptedImports(context: StoreContext, kinds: ImportKind[]): Promise<void> {
  for (const record of (await listImports(context.store)).reverse()) {
    if (await hasLostRows(context.store, record)) await advanceImport(context, { ...record, state: 'undoing' }, kinds);
    else await resume(context, record, kinds);
  }
}

/** Deletes a file's rows, and reopens the days that only it closed. The file can then be imported again. */
export async function undoImport(context: StoreContext, id: number, kinds = ingestImportKinds): Promise<Import> {
  const imports = await listImports(context.store);
  const record = imports.find((other) => other.id === id);
  if (!record) throw new UserError('not-found', `There is no import ${id}, or it has been undone.`);
  const dependent = findDependentImport(record, imports);
  if (dependent) {
    const advice = `Undo that one (${dependent.id}) first, and import it again afterwards.`;
    throw new UserError('conflict', `${dependent.path} was imported later and repeats rows of these days. ${advice}`);
  }
  await getImportKind(kinds, record.kind).checkUndo?.(context.store, record);
  return advanceImport(context, { ...record, state: 'undoing' }, kinds);
}
