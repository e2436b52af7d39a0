/**
 * A profile says how to read one layout of records. Those of the ad platforms are built in, and users save their own as
 * mappings. Its rules are written just as they are typed on the command line.
 */
import { escapeRegExp } from 'es-toolkit';
import type { Field, RecordSchema } from '../../schemas/avro.ts';
import { UserError } from '../base/errors.ts';
import { buildGetter, type Getter, isInMicros, type Mapping, MICROS, pathGetter } from './mapping.ts';
import { readNumber, readText } from './values.ts';

export interface ReadingRules {
  /** FIELD=COLUMN pairs. */
  map?: string[];
  /** FIELD:FROM=TO rules, which replace a field's values. */
  translate?: string[];
  /** What amounts of money are divided by: N for all of them, or FIELD=N. */
  divide?: string[];
  /** The columns that are kept as signals. */
  signals?: string[];
  /** The column that tells which of a row's versions is the newest. */
  versionColumn?: string;
  /** The columns that the versions of one row share. */
  rowKey?: string[];
  /** The currency of rows that name none. */
  currency?: string;
  source?: string;
}

export interface Profile extends ReadingRules {
  name: string;
  /** The columns by which the layout is recognised. */
  columns: string[];
}

/** All that is needed to read records without a header to look at, as from Kafka. */
export interface ResolvedRules extends Omit<ReadingRules, 'map'> {
  fields: Mapping;
}

export interface SavedMapping extends Profile {
  /** The kind of records, such as "reports". */
  kind: string;
  resolved: ResolvedRules;
}

/** The key of a saved mapping in the store's key-value state. */
export const buildMappingKey = (name: string): string => `mapping/${name.toLowerCase()}`;

export function splitTranslation(rule: string): { field: string; from: string; to: string } {
  const [, field, from, to] = /^\s*(\w+)\s*:(.*)=(.*)$/s.exec(rule) ?? [];
  if (field) return { field, from: from.trim(), to: to.trim() };
  throw new UserError('usage', `"${rule}" is not a translation. Write FIELD:FROM=TO, such as action:Stopped=pause.`);
}

/** Each star takes the least text that it can. The lookaheads forbid backtracking, which a long value would make slow. */
function compilePattern(pattern: string): RegExp {
  const [first, ...rest] = pattern.split('*').map(escapeRegExp);
  const parts = rest.map((text, index) =>
    index === rest.length - 1 ? `(.*)${text}` : `(?=(.*?)${text})\\${index + 1}(?:${text})`,
  );
  return new RegExp(`^${first}${parts.join('')}$`, 'i');
}

/**
 * Returns undefined if no rule is about this field. In FROM a star stands for any text, which TO can use as $1, $2 and
 * so on. The first rule that fits wins, and a lone star is tried last. A value of several lines is matched line by line.
 */
export function createTranslator(rules: string[], field: string): ((value: unknown) => unknown) | undefined {
  const own = rules.map(splitTranslation).filter((rule) => rule.field === field);
  if (own.length === 0) return undefined;
  const patterns = own
    .filter(({ from }) => from !== '*')
    .map(({ from, to }) => ({ pattern: compilePattern(from), to }));
  const fallback = own.find(({ from }) => from === '*');
  return (value) => {
    const lines = readText(value ?? '')
      ?.split('\n')
      .map((line) => line.trim());
    if (!lines) return value;
    for (const line of lines) {
      const rule = patterns.find(({ pattern }) => pattern.test(line));
      if (rule) return line.replace(rule.pattern, rule.to);
    }
    return fallback ? lines[0].replace(/^(.*)$/s, fallback.to) : value;
  };
}

export function splitDivisor(rule: string): { field?: string; divisor: number } {
  const [, field, number] = /^\s*(?:(\w+)\s*=)?(.*)$/s.exec(rule) ?? [];
  const divisor = readNumber(number.replace(/[,_ ](?=\d{3})/g, '')) ?? 0;
  if (divisor > 0) return { field, divisor };
  throw new UserError('usage', `"${rule}" is not a divisor. Write a number, such as 1000000, or FIELD=NUMBER.`);
}

/** A column that says in its name that it holds micros is divided as such, unless a rule names its field. */
export function findDivisor(rules: string[], { name, format }: Field, column: string): number {
  const divisors = rules.map(splitDivisor);
  const general = format === 'money' ? divisors.find(({ field }) => field === undefined)?.divisor : undefined;
  return divisors.find(({ field }) => field === name)?.divisor ?? (isInMicros(column) ? MICROS : (general ?? 1));
}

/** Builds the getters that apply a saved mapping to records that are objects. Only the mapping's fields are read. */
export function buildRuleGetters(schema: RecordSchema, rules: ResolvedRules): Record<string, Getter> {
  const { fields, translate = [], divide = [], signals = [] } = rules;
  const constants: Record<string, string | undefined> = { source: rules.source, currency: rules.currency };

  function buildFieldGetter(field: Field): Getter {
    const paths = fields[field.name] ?? [];
    const get = paths.length === 1 ? pathGetter(paths[0]) : buildGetter(paths);
    const translator = createTranslator(translate, field.name) ?? ((value: unknown) => value);
    const divisor = findDivisor(divide, field, paths[0] ?? '');
    return (record) => {
      const value = translator(get(record)) ?? constants[field.name];
      const amount = divisor === 1 ? undefined : readNumber(value);
      return amount === undefined ? value : amount / divisor;
    };
  }

  const getters = Object.fromEntries(schema.fields.map((field) => [field.name, buildFieldGetter(field)]));
  if (signals.length > 0) {
    const signalGetters = signals.map((name, index) => ({ name, get: pathGetter(fields.signals[index]) }));
    getters.signals = (record) => Object.fromEntries(signalGetters.map(({ name, get }) => [name, get(record)]));
  }
  return getters;
}
