/** Chooses which ids, tags and positions get an embedding. Their number is capped, which bounds a model's size. */
import { mostFrequent, topKeys } from '../../base/collections.ts';
import { memoize } from '../../base/memoize.ts';
import type { PastAction, UnitHistory } from '../windows/history.ts';
import type { Window } from '../windows/windows.ts';

const MAX_IDS = 2048;
/** The rows of the embedding table for tags, and of the one for positions. All types without a row share row 0. */
export const TARGET_TYPES = 32;
/** An embedding that was fitted to fewer actions would only memorise them. */
const MIN_TYPE_COUNT = 20;

interface SavedTargetVocabulary {
  /** The commonest types come first. */
  types: string[];
  /** The median bid or premium. */
  typical: number;
}

/** An input of the user's own. A signal's `quantiles` are evenly spaced among its values in training, in ascending order. */
export type CustomInput = { kind: 'signal'; name: string; quantiles: number[] } | { kind: 'target'; name: string };

/** The vocabulary as a saved model holds it. */
export interface SavedVocabulary {
  ids: string[];
  tag: SavedTargetVocabulary;
  position: SavedTargetVocabulary;
  /** How many built-in features its summary has. This and `customInputs` are absent in model format 1. */
  builtInWidth?: number;
  customInputs?: CustomInput[];
}

interface TargetVocabulary extends Pick<SavedTargetVocabulary, 'typical'> {
  /** Each type's row in the embedding table, from 1. */
  rows: Map<string, number>;
}

const FORMAT_1_BUILT_IN_WIDTH = 63;

export interface Vocabulary {
  /** Returns the rows of a source's units, of its advertisers and of the categories. */
  findIdRows(source: string): Map<string, number>[];
  tag: TargetVocabulary;
  position: TargetVocabulary;
  builtInWidth: number;
  customInputs: CustomInput[];
}

export const IDS_PER_WINDOW = 3;

/** A saved id is one of these prefixes, followed by the name in the same place of `listNames`. */
const listPrefixes = (source: string): string[] => [`unit\t${source}\t`, `advertiser\t${source}\t`, 'category\t'];
const listNames = ({ unitId, advertiserId, units }: Window): string[] => [unitId, advertiserId, units[0].category];

/** The embedding's row for each of a window's ids, or undefined for one that has none. */
export function findEmbeddingRows({ findIdRows }: Vocabulary, window: Window): Array<number | undefined> {
  const rows = findIdRows(window.source);
  return listNames(window).map((name, kind) => rows[kind].get(name));
}

/** Splits the ids by their prefixes, because joining a prefix to each window's names costs far more than looking them up. */
const indexIds = (ids: string[], source: string): Map<string, number>[] =>
  listPrefixes(source).map(
    (prefix) => new Map(ids.flatMap((id, row) => (id.startsWith(prefix) ? [[id.slice(prefix.length), row]] : []))),
  );

/** Ranks ids by the spend in each unit's first window. Ranking by frequency would leak which units went on to last. */
function findLargestIds(windows: Window[]): string[] {
  const spendById = new Map<string, number>();
  const seen = new Set<UnitHistory>();
  for (const window of windows) {
    if (seen.has(window.units[0])) continue;
    seen.add(window.units[0]);
    const prefixes = listPrefixes(window.source);
    const ids = listNames(window).map((name, kind) => prefixes[kind] + name);
    for (const id of ids) spendById.set(id, (spendById.get(id) ?? 0) + window.cost);
  }
  return topKeys(spendById, MAX_IDS);
}

function fitTargetVocabulary(actions: PastAction[]): SavedTargetVocabulary {
  const targetIds = actions.map(({ targetId }) => targetId);
  const values = Float64Array.from(actions, ({ newValue }) => newValue)
    .filter((value) => value > 0)
    .sort();
  return {
    types: mostFrequent(targetIds, TARGET_TYPES - 1, MIN_TYPE_COUNT),
    typical: values[Math.floor(values.length / 2)] ?? 1,
  };
}

/** Each unit's actions up to its last window. */
export function listSeenActions(windows: Window[]): PastAction[] {
  const lastDays = new Map<UnitHistory, number>();
  for (const { units, asOf } of windows) for (const unit of units) lastDays.set(unit, asOf);
  return [...lastDays].flatMap(([unit, asOf]) => unit.actions.filter(({ day }) => day <= asOf));
}

export function fitVocabulary(windows: Window[]): SavedVocabulary {
  const actions = listSeenActions(windows);
  return {
    ids: findLargestIds(windows),
    tag: fitTargetVocabulary(actions.filter(({ target }) => target === 'tag')),
    position: fitTargetVocabulary(actions.filter(({ target }) => target === 'position')),
  };
}

const numberRows = (types: string[]): Map<string, number> => new Map(types.map((type, index) => [type, index + 1]));

export function loadVocabulary({
  ids,
  tag,
  position,
  builtInWidth = FORMAT_1_BUILT_IN_WIDTH,
  customInputs = [],
}: SavedVocabulary): Vocabulary {
  return {
    findIdRows: memoize((source: string) => indexIds(ids, source)),
    tag: { rows: numberRows(tag.types), typical: tag.typical },
    position: { rows: numberRows(position.types), typical: position.typical },
    builtInWidth,
    customInputs,
  };
}
