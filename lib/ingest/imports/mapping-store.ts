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

/** Signals are remembered unasked, since a model that has learned from them needs them in every later file. */
export async function rememberSignals(store: Store, file: DataFile): Promise<string | undefined> {
  const { signals, mapping } = file.options;
  if (!signals || file.layout.kind !== 'reports') return mapping;
  const mappings = await listMappings(store);
  const earlier = mappings.find(({ name, columns }) =>
    mapping ? name === mapping : isEqual(columns, file.table.columns),
  );
  if (isEqual(earlier?.signals ?? [], signals)) return mapping;
  let number = 1;
  while (mappings.some(({ name }) => name === `signals-${number}`)) number++;
  const { name, kind, columns, resolved } = buildMapping(file, earlier?.name ?? `signals-${number}`);
  const fields = { ...(earlier?.resolved ?? resolved).fields, signals: file.columns.signals ?? [] };
  const saved = {
    name,
    kind,
    columns,
    ...earlier,
    signals,
    resolved: { ...(earlier?.resolved ?? resolved), fields, signals },
  };
  await putState(store, buildMappingKey(name), saved);
  return name;
}
