/** The options for reading a file. What the user types overrules a saved mapping, which overrules the built-in profiles. */
import { intersection, isUndefined, omitBy, pick, union } from 'es-toolkit';
import { UserError } from '../../base/errors.ts';
import type { SavedMapping } from '../../records/profile.ts';
import type { LocaleFormat } from './cells/locale.ts';
import { normalizeName } from './columns/header.ts';
import type { LayoutOptions } from './columns/layout.ts';

/** Each option settles one thing that a file can leave ambiguous. */
export interface FileOptions extends LocaleFormat, LayoutOptions {
  /** Each row is one day, even if the dates look weekly or monthly. */
  daily?: boolean;
  /** Whether the stored figures or the file's count where the file seems to lack some of their cost. */
  overlap?: 'keep' | 'replace';
  sheet?: string;
  encoding?: string;
  /** The name of the saved mapping to use, or "none". By default it is found from the file's columns. */
  mapping?: string;
  /** The store's saved mappings, newest first. */
  savedMappings?: SavedMapping[];
  reportingCurrency?: string | null;
}

/** The options that hold for every file of a layout, and that a mapping therefore saves. */
export const SAVED_OPTIONS = [
  'map',
  'translate',
  'divide',
  'signals',
  'versionColumn',
  'rowKey',
  'currency',
  'source',
  'dateOrder',
  'decimal',
  'daily',
  'overlap',
] as const;

export const NO_MAPPING = 'none';
/** A layout stays the same one when a few columns that we do not read come or go. */
const MIN_SHARED_COLUMNS = 0.75;

function hasLayout(columns: string[], saved: SavedMapping): boolean {
  const keys = columns.map(normalizeName);
  const savedKeys = saved.columns.map(normalizeName);
  const needed = Object.values(saved.resolved.fields).flat().map(normalizeName);
  const shared = intersection(keys, savedKeys).length / union(keys, savedKeys).length;
  return shared >= MIN_SHARED_COLUMNS && needed.every((key) => keys.includes(key));
}

function findSavedMapping(
  columns: string[],
  { mapping: name, savedMappings = [] }: FileOptions,
): SavedMapping | undefined {
  if (name === NO_MAPPING) return undefined;
  if (!name) return savedMappings.find((saved) => hasLayout(columns, saved));
  const named = savedMappings.find((saved) => saved.name.toLowerCase() === name.toLowerCase());
  if (!named) throw new UserError('not-found', `there is no saved mapping "${name}"`);
  return named;
}

const getMappedField = (pair: string): string => pair.split('=')[0].trim();

/** Adds the rules of the saved mapping that fits these columns. The result's `mapping` is its name. */
export function applySavedMapping(columns: string[], options: FileOptions): FileOptions {
  const saved = findSavedMapping(columns, options);
  if (!saved) return { ...options, mapping: undefined };
  const { map = [], translate = [] } = options;
  const remapped = map.map(getMappedField);
  return {
    ...pick(saved as FileOptions, SAVED_OPTIONS),
    ...omitBy(options, isUndefined),
    map: [...map, ...(saved.map ?? []).filter((pair) => !remapped.includes(getMappedField(pair)))],
    translate: union(translate, saved.translate ?? []),
    mapping: saved.name,
  };
}
