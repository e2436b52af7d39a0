/** Chooses which ids, tags and positions get an embedding. Their number is capped, which bounds a model's size. */
import { mostFrequent, topKeys } from '../../base/collections.ts';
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
  ids: Map<string, number>;
  tag: TargetVocabulary;
  position: TargetVocabulary;
  builtInWidth: number;
  customInputs: CustomInput[];
}

export const IDS_PER_WINDOW = 3;

export const listEmbeddingIds = ({ source, unitId, advertiserId, units }: Window): string[] => [
  `unit\t${source}\t${unitId}`,
  `advertiser\t${source}\t${advertiserId}`,
  `category\t${units[0].category}`,
];

/** Ranks ids by the spend in each unit's first window. Ranking by frequency would leak which units went on to last. */
function findLargestIds(windows: Window[]): string[] {
  const spendById = new Map<string, number>();
  const seen = new Set<UnitHistory>();
  for (const window of windows) {
    if (seen.has(window.units[0])) continue;
    seen.add(window.units[0]);
    for (const id of listEmbeddingIds(window)) spendById.set(id, (spendById.get(id) ?? 0) + window.cost);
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

const numberRows = (keys: string[], firstRow: number): Map<string, number> =>
  new Map(keys.map((key, index) => [key, firstRow + index]));

export function loadVocabulary({
  ids,
  tag,
  position,
  builtInWidth = FORMAT_1_BUILT_IN_WIDTH,
  customInputs = [],
}: SavedVocabulary): Vocabulary {
  return {
    ids: numberRows(ids, 0),
    tag: { rows: numberRows(tag.types, 1), typical: tag.typical },
    position: { rows: numberRows(position.types, 1), typical: position.typical },
    builtInWidth,
    customInputs,
  };
}
