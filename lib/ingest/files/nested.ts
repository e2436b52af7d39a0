/** Reads records that hold lists or objects, such as auction logs. They are validated whole, and not cell by cell. */
import { pickBy } from 'es-toolkit';
import { UserError } from '../../base/errors.ts';
import type { Mapping } from '../../records/mapping.ts';
import { isObject } from '../../records/values.ts';
import type { Layout } from './columns/layout.ts';
import type { FileTable } from './formats/table.ts';

/** The keys inside a field that is a map are the user's own names, and keep their case. */
function lowercaseKeys(value: unknown, mapFields: Set<string>): unknown {
  if (Array.isArray(value)) return value.map((item) => lowercaseKeys(item, mapFields));
  if (!isObject(value) || value instanceof Date) return value;
  const entries = Object.entries(value).map(([key, child]) => {
    const name = key.toLowerCase();
    return [name, mapFields.has(name) ? child : lowercaseKeys(child, mapFields)];
  });
  return Object.fromEntries(entries);
}

export function openNested(
  table: FileTable,
  { kind, schema, nested }: Layout & Required<Pick<Layout, 'nested'>>,
  columns: Mapping,
  timeZone: string,
): { columns: Mapping; read(value: unknown): unknown } {
  if (Array.isArray(table.sample[0]?.value)) throw new UserError('invalid', `${kind} come as JSON Lines or Parquet`);
  const renamed = pickBy(columns, ([name], field) => field !== name.toLowerCase()) as Mapping;
  const read = nested.createReader({ timeZone, mapping: renamed });
  const hasOtherCase = Object.entries(columns).some(
    ([field, [name]]) => field !== name && field === name.toLowerCase(),
  );
  const maps = schema.fields.filter(({ type }) =>
    [type].flat().some((each) => typeof each === 'object' && 'values' in each),
  );
  const mapFields = new Set(maps.map(({ name }) => name));

  // The table shows a field that is an object only as the paths inside it, so no column was matched to it.
  const topLevelKeys = new Set(table.columns.map((path) => path.toLowerCase().split('.')[0]));
  const objectFields = schema.fields.filter(({ name }) => topLevelKeys.has(name) && !columns[name]);
  return {
    columns: { ...columns, ...Object.fromEntries(objectFields.map(({ name }) => [name, [name]])) },
    read: hasOtherCase ? (value) => read(lowercaseKeys(value, mapFields)) : read,
  };
}
