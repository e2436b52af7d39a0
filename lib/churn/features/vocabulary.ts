/** Which ids have embeddings. Only so many do, so a model's size is bounded. */
import { commonest, highest } from '../../base/numbers.ts';
import type { UnitHistory } from '../windows/history.ts';
import type { Window } from '../windows/windows.ts';

const MOST_IDS = 2048;
/** How many types of tag, and of position, have embeddings. All other types share row 0. */
export const TARGET_TYPES = 32;
/** A tag's embedding that was fitted to fewer sightings would only memorise them. */
const FEWEST_SIGHTINGS = 20;

export interface SavedVocabulary {
  ids: string[];
  tag: { types: string[]; typical: number };
  position: { types: string[]; typical: number };
}

interface TargetVocabulary {
  /** From a type to its row: 1 for the commonest, and so on. */
  rows: Map<string, number>;
  /** The median bid or premium. */
  typical: number;
}

export interface Vocabulary {
  ids: Map<string, number>;
  tag: TargetVocabulary;
  position: TargetVocabulary;
}

export const idsOf = ({ source, unitId, advertiserId, units }: Window): string[] => [
  `unit\t${source}\t${unitId}`,
  `advertiser\t${source}\t${advertiserId}`,
  `category\t${units[0].category}`,
];

/** By the spend of their first windows. Taking the commonest would tell the network which ones went on to last. */
function largestIds(windows: Window[]): string[] {
  const sizes = new Map<string, number>();
  const seen = new Set<unknown>();
  for (const window of windows) {
    if (seen.has(window.units[0])) continue;
    seen.add(window.units[0]);
    for (const id of idsOf(window)) sizes.set(id, (sizes.get(id) ?? 0) + window.cost);
  }
  return highest(sizes, MOST_IDS);
}

export function learnVocabulary(windows: Window[]): SavedVocabulary {
  const lastSeen = new Map<UnitHistory, number>();
  for (const { units, asOf } of windows) for (const unit of units) lastSeen.set(unit, asOf);
  const actions = [...lastSeen].flatMap(([unit, asOf]) => unit.actions.filter(({ day }) => day <= asOf));
  const targets = (target: string): SavedVocabulary['tag'] => {
    const own = actions.filter((action) => action.target === target);
    const values = Float64Array.from(
      own.filter(({ newValue }) => newValue > 0),
      ({ newValue }) => newValue,
    ).sort();
    return {
      types: commonest(
        own.map(({ targetId }) => targetId),
        TARGET_TYPES - 1,
        FEWEST_SIGHTINGS,
      ),
      typical: values[values.length >> 1] ?? 1,
    };
  };
  return { ids: largestIds(windows), tag: targets('tag'), position: targets('position') };
}

export function loadVocabulary({ ids, tag, position }: SavedVocabulary): Vocabulary {
  const rowsOf = (list: string[], first: number): Map<string, number> =>
    new Map(list.map((id, row) => [id, first + row]));
  return {
    ids: rowsOf(ids, 0),
    tag: { rows: rowsOf(tag.types, 1), typical: tag.typical },
    position: { rows: rowsOf(position.types, 1), typical: position.typical },
  };
}
