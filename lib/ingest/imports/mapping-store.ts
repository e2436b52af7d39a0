/** The mappings that users have saved, each for one layout of their files. */
import { isEqual, pick } from 'es-toolkit';
import { UserError } from '../../base/errors.ts';
import { listState, putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { buildMappingKey, type SavedMapping } from '../../records/profile.ts';
import { findFileCurrency } from '../files/cells/getters.ts';
import type { DataFile } from '../files/data-file.ts';
import { NO_MAPPING, SAVED_OPTIONS } from '../files/options.ts';

/** Lists them newest first. A forgotten one is stored as null. */
export async function listMappings(store: Store): Promise<SavedMapping[]> {
  return (await listState<SavedMapping | null>(store, buildMappingKey(''))).filter((saved) => saved !== null);
}

export async function forgetMapping(store: Store, name: string): Promise<void> {
  if (!(await readState(store, buildMappingKey(name))))
    throw new UserError('not-found', `There is no saved mapping "${name}".`);
  await putState(store, buildMappingKey(name), null);
}

export function validateMappingName(name: string): void {
  if (/^[\p{L}\p{N}_.-]{1,60}$/u.test(name) && name !== NO_MAPPING) return;
  throw new UserError(
    'usage',
    `"${name}" cannot name a mapping. Use letters, digits and dashes, such as my-warehouse.`,
  );
}

function buildMapping({ table, layout, options, columns }: DataFile, name: string): SavedMapping {
  const { kind, translate, divide, signals } = layout;
  const currency = kind === 'reports' ? findFileCurrency(table, layout, options) : undefined;
  const resolved = { fields: columns, translate, divide, signals, currency, source: options.source };
  return { name, kind, columns: table.columns, ...pick(options, SAVED_OPTIONS), resolved };
}

/** Saves all the options that the file was read with, for the next file of its layout. */
export async function saveMapping(store: Store, file: DataFile, name: string): Promise<string> {
  await putState(store, buildMappingKey(name), buildMapping(file, name));
  return name;
}

/** Builds a mapping that is known by its columns and sets no option, under the first free name. */
function buildBlankMapping(file: DataFile, taken: SavedMapping[]): SavedMapping {
  let number = 1;
  while (taken.some(({ name }) => name === `signals-${number}`)) number++;
  return pick(buildMapping(file, `signals-${number}`), ['name', 'kind', 'columns', 'resolved']);
}

function withSignals(mapping: SavedMapping, signals: string[], signalColumns: string[]): SavedMapping {
  const fields = { ...mapping.resolved.fields, signals: signalColumns };
  return { ...mapping, signals, resolved: { ...mapping.resolved, fields, signals } };
}

/**
 * Signals are remembered unasked, since a model that has learned from them needs them in every later file.
 * Returns the name of the file's mapping, if it has one.
 */
export async function rememberSignals(store: Store, file: DataFile): Promise<string | undefined> {
  const { signals, mapping: usedName } = file.options;
  if (!signals || file.layout.kind !== 'reports') return usedName;
  const mappings = await listMappings(store);
  const earlier = usedName
    ? mappings.find(({ name }) => name === usedName)
    : mappings.find(({ columns }) => isEqual(columns, file.table.columns));
  if (isEqual(earlier?.signals ?? [], signals)) return usedName;
  const updated = withSignals(earlier ?? buildBlankMapping(file, mappings), signals, file.columns.signals ?? []);
  await putState(store, buildMappingKey(updated.name), updated);
  return updated.name;
}
