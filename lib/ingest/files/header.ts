/** Finds a table's columns by what they are called. */
import { actionSchema, auctionLogSchema, reportSchema } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { parseMapping } from '../../records/mapping.ts';
import { NAMES, PLATFORMS } from './names.ts';
import { LONGEST_VALUE, splitCurrency } from './numbers.ts';
import { type HeaderScore, MOST_COLUMNS, type Table } from './table.ts';

export const SCHEMAS = { reports: reportSchema, actions: actionSchema, auctions: auctionLogSchema };
export type Kind = keyof typeof SCHEMAS;

/** A name without its case, accents and punctuation, or the group that Google's API puts it in. */
export const keyOf = (name: string): string =>
  name
    .normalize('NFKD')
    .toLowerCase()
    .replace(/^(metrics|segments)\.|[^\p{L}\p{N}%]/gu, '');

const keysOf = (names: string): string[] => [...new Set(names.split('|').map(keyOf))];

const FIELDS = Object.values(SCHEMAS).flatMap(({ fields }) => fields.map(({ name }) => name));

/** For each role, its groups of keys. The role's own name belongs to the first. */
const KEYS = new Map<string, string[][]>();
for (const role of [...FIELDS, ...Object.keys(NAMES)]) {
  const [best = role, ...others]: string[] = NAMES[role as keyof typeof NAMES] ?? [];
  KEYS.set(role, [`${role}|${best}`, ...others].map(keysOf));
}
const KNOWN = new Set([...KEYS.values()].flat(2));

/** The whole name is tried first, since the "all" of "Clicks (all)" is also Albania's currency. */
const columnKey = (name: string): string => keyOf(KNOWN.has(keyOf(name)) ? name : splitCurrency(name).name);

export function headerScore(pairs: string[]): HeaderScore {
  const mapped = new Set(
    pairs.flatMap((pair) => [pair.replace(/.*?=/, ''), ...pair.split(/[=+]/).slice(1)]).map(keyOf),
  );
  const isKnown = (cell: unknown): boolean =>
    typeof cell === 'string' && cell.length <= LONGEST_VALUE && (mapped.has(keyOf(cell)) || KNOWN.has(columnKey(cell)));
  return (cells) => new Set(cells.filter(isKnown)).size;
}

export class Header {
  readonly #table: Table;
  readonly keys: string[];

  constructor(table: Table) {
    if (table.columns.length > MOST_COLUMNS) throw new UserError('too-large', `it has over ${MOST_COLUMNS} columns`);
    this.#table = table;
    this.keys = table.columns.map(columnKey);
  }

  /** The fit columns of the best group of names that has any, in the order of the names. */
  all(role: string, isFit: (column: number) => boolean = () => true): number[] {
    const columnsOf = (key: string): number[] => [...this.keys.keys()].filter((column) => this.keys[column] === key);
    const groups = KEYS.get(role)?.map((group) => group.flatMap(columnsOf).filter(isFit));
    return groups?.find((columns) => columns.length > 0) ?? [];
  }

  best(role: string, isFit?: (column: number) => boolean): number | undefined {
    return this.all(role, isFit)[0];
  }

  sample(column: number): unknown[] {
    const get = this.#table.cellOf(column);
    return this.#table.sample.map((row) => get(row.value));
  }

  platform(): string | undefined {
    return Object.entries(PLATFORMS).find(([, names]) => keysOf(names).some((key) => this.keys.includes(key)))?.[0];
  }

  /** The column that a user means, or -1. */
  indexOf(name: string): number {
    const { columns } = this.#table;
    return columns.includes(name) ? columns.indexOf(name) : columns.map(keyOf).indexOf(keyOf(name));
  }

  mapping(pairs: string[]): Record<string, string[]> {
    const mapping = parseMapping(pairs, (name) => this.indexOf(name) >= 0);
    const unknown = Object.keys(mapping).find((field) => !FIELDS.includes(field));
    const fields = reportSchema.fields.map(({ name }) => name).join(', ');
    if (unknown) throw new UserError('usage', `--map: "${unknown}" is not a field. Reports have ${fields}.`);
    return mapping;
  }

  /** For messages. */
  list(columns = [...this.keys.keys()]): string {
    const names = columns.slice(0, 40).map((column) => `"${this.#table.columns[column].slice(0, 60)}"`);
    return `${names.join(', ')}${columns.length > names.length ? ' and more' : ''}`;
  }
}
