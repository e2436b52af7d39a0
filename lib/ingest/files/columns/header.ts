/** Finds a table's columns by their names. A column's role is a field, such as `cost`, or a key of COLUMN_ALIASES. */
import { mapValues, uniq } from 'es-toolkit';
import { UserError } from '../../../base/errors.ts';
import { MAX_VALUE_LENGTH, splitCurrency } from '../cells/numbers.ts';
import { type FileTable, type HeaderScorer, MAX_COLUMNS } from '../formats/table.ts';
import { listTitles } from '../title.ts';
import { COLUMN_ALIASES } from './aliases.ts';
import { type BuiltInProfile, PROFILES } from './profiles.ts';

const MAX_LISTED_COLUMNS = 40;
const MAX_LISTED_NAME_LENGTH = 60;

/** Drops a name's letter case, accents and punctuation, and the prefixes that APIs and pipelines give it. */
export function normalizeName(name: string): string {
  return name
    .normalize('NFKD')
    .toLowerCase()
    .replace(/^(_airbyte_data\.)?((metrics|segments|dimensions)[._ ])?/, '')
    .replace(/[^\p{L}\p{N}%]/gu, '');
}

const normalizeGroup = (aliases: string): string[] => uniq(aliases.split('|').map(normalizeName));

/** For each role, its groups of normalised names. The role's own name leads the first group. */
const ALIAS_KEYS = mapValues(COLUMN_ALIASES, ([best, ...others], role) =>
  [`${role}|${best}`, ...others].map(normalizeGroup),
);
const KNOWN_KEYS = new Set(Object.values(ALIAS_KEYS).flat(2));

/** A currency is dropped from a column's name, but not from a known one: the "all" of "Clicks (all)" is Albania's too. */
function toColumnKey(name: string): string {
  const key = normalizeName(name);
  return KNOWN_KEYS.has(key) ? key : normalizeName(splitCurrency(name).name);
}

/** A cell counts if it is an alias, a field's name, or a column that one of the user's FIELD=COLUMN pairs names. */
export function createHeaderScorer(fieldNames: string[], mapPairs: string[]): HeaderScorer {
  // "unit_id=A+B" may name one column "A+B", or the columns "A" and "B".
  const mappedNames = mapPairs.flatMap((pair) => [pair.replace(/.*?=/, ''), ...pair.split(/[=+]/).slice(1)]);
  const mappedKeys = new Set(mappedNames.map(normalizeName));
  const knownKeys = new Set([...KNOWN_KEYS, ...fieldNames.map(normalizeName)]);
  function isKnown(cell: unknown): boolean {
    if (typeof cell !== 'string' || cell.length > MAX_VALUE_LENGTH) return false;
    return mappedKeys.has(normalizeName(cell)) || knownKeys.has(toColumnKey(cell));
  }
  return (cells) => new Set(cells.filter(isKnown)).size;
}

type ColumnFilter = (column: number) => boolean;

/** Columns are identified by their index. */
export class Header {
  readonly #table: FileTable;
  /** The normalised name of each column. */
  readonly keys: string[];
  /** The platform that exported the file, if its columns show it. */
  readonly platform: string | undefined;
  readonly profiles: BuiltInProfile[];

  constructor(table: FileTable) {
    if (table.columns.length > MAX_COLUMNS) throw new UserError('too-large', `it has over ${MAX_COLUMNS} columns`);
    this.#table = table;
    this.keys = table.columns.map(toColumnKey);
    const titles = listTitles(table).join();
    const hasAll = (names: string): boolean =>
      names.split(' + ').every((name) => this.keys.includes(normalizeName(name)));
    const fitting = PROFILES.filter(({ columns, title }) => columns.some(hasAll) || (title && titles.includes(title)));
    this.platform = fitting.find(({ platform }) => platform)?.platform;
    this.profiles = fitting.filter(({ platform }) => !platform || platform === this.platform);
  }

  /** Returns the accepted columns of the role's best group of aliases that has any, in the order of the aliases. */
  findAll(role: string, accept: ColumnFilter = () => true): number[] {
    const findByKey = (key: string): number[] => [...this.keys.keys()].filter((column) => this.keys[column] === key);
    const groups = ALIAS_KEYS[role] ?? [[normalizeName(role)]];
    return groups.map((keys) => keys.flatMap(findByKey).filter(accept)).find((columns) => columns.length > 0) ?? [];
  }

  find(role: string, accept?: ColumnFilter): number | undefined {
    return this.findAll(role, accept)[0];
  }

  /** Finds the column that a user typed, exactly if possible, or returns -1. */
  indexOf(name: string): number {
    const { columns } = this.#table;
    return columns.includes(name) ? columns.indexOf(name) : columns.map(normalizeName).indexOf(normalizeName(name));
  }

  /** Returns the currency that a column's name ends in, as it is written there. */
  findCurrency(column: number): string | undefined {
    const name = this.#table.columns[column];
    return this.keys[column] === normalizeName(name) ? undefined : splitCurrency(name).currency;
  }

  /** Returns a column's cells in the first rows. */
  sample(column: number): unknown[] {
    const getCell = this.#table.cellGetter(column);
    return this.#table.sample.map((row) => getCell(row.value));
  }

  /** Lists the names of some columns, or of all, for a message. */
  describe(columns = [...this.keys.keys()]): string {
    const names = columns
      .slice(0, MAX_LISTED_COLUMNS)
      .map((column) => `"${this.#table.columns[column].slice(0, MAX_LISTED_NAME_LENGTH)}"`);
    return `${names.join(', ')}${columns.length > names.length ? ' and more' : ''}`;
  }
}
