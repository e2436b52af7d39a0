/** Field mappings, which say where our fields are in the user's own records. */
import { UserError } from '../base/errors.ts';
import { readNumber, readText } from './values.ts';

/** For each field, the columns or dotted paths that hold it. Several are joined into one id. */
export type Mapping = Record<string, string[]>;

/**
 * Reads `FIELD=COLUMN` and `FIELD=COLUMN+COLUMN`. A field that is given twice joins its columns too. A name that
 * `isColumn` recognises is kept whole, even if it contains a plus.
 */
export function parseMapping(pairs: string[], isColumn: (name: string) => boolean = () => false): Mapping {
  const mapping: Mapping = Object.create(null);
  for (const pair of pairs) {
    const [, field, columns] = /^\s*(\w+)\s*=(.*)$/s.exec(pair) ?? [];
    if (!field) throw new UserError('usage', `"${pair}" is not a mapping. Write FIELD=COLUMN, such as cost=Spend.`);
    const names = isColumn(columns) ? [columns] : columns.split('+');
    mapping[field] = [...(mapping[field] ?? []), ...names.map((name) => name.trim())];
  }
  return mapping;
}

/**
 * Joins the parts of an id with " / ". A free-standing slash within a part is escaped with another, so that different
 * parts never give the same id. Parts that are not text are returned as they are, for the reader to reject.
 */
export function joinIds(parts: unknown[]): unknown {
  const texts = parts.map((part) => readText(part ?? ''));
  if (texts.includes(undefined)) return parts;
  return texts.some(Boolean) ? texts.map((text) => text?.replace(/(?<![^ ])\/+(?![^ ])/g, '$&/')).join(' / ') : null;
}

export const MICROS = 1e6;

/** Google, Pinterest and X give money in millionths, and say so in the column's name. */
export const isInMicros = (column: string): boolean =>
  /micros\b|in[ _]?micro(?!soft)|[ _(]micro\b|localmicro$/i.test(column);

function fromMicros(value: unknown): unknown {
  const micros = readNumber(value);
  return micros === undefined ? value : micros / MICROS;
}

/** Finds one field's raw value in a record. */
export type Getter = (record: unknown) => unknown;

/** Follows a dotted path. A key may itself have dots, in the record or in an envelope such as "_airbyte_data". */
export function pathGetter(path: string): Getter {
  const child = (parent: unknown, key: string): unknown => (parent as Record<string, unknown> | null)?.[key];
  const keys = path.split('.');
  if (keys.length === 1) return (record) => child(record, path);
  const restOfPath = path.slice(keys[0].length + 1);
  return (record) => child(record, path) ?? keys.reduce(child, record) ?? child(child(record, keys[0]), restOfPath);
}

/** Several paths are joined into one id. A single path whose name says that it is in micros is divided by a million. */
export function buildGetter(paths: string[]): Getter {
  const getters = paths.map(pathGetter);
  if (paths.length !== 1) return (record) => joinIds(getters.map((get) => get(record)));
  return isInMicros(paths[0]) ? (record) => fromMicros(getters[0](record)) : getters[0];
}
