/**
 * Matches an export's units with stored ones. One campaign can arrive by its id in one file and by its name in the next,
 * or under a new name, and it must stay one unit.
 */
import type { Day } from '../../base/day.ts';

export type DailyCosts = Map<Day, number>;

/** A unit of a file or of the store. */
export interface UnitFacts {
  id: string;
  /** Every name that it has had. */
  names: string[];
  advertiser: string | null;
  costs: DailyCosts;
}

export interface UnitPair {
  incoming: UnitFacts;
  stored: UnitFacts;
  evidence: 'id' | 'name' | 'costs';
}

export interface UnitMatches {
  pairs: UnitPair[];
  /** A unit of the file that could be any one of several stored units. */
  doubt?: { incoming: UnitFacts; candidates: UnitFacts[] };
}

/** Platforms restate cost seldom, and by little, whereas two accounts with equal budgets may be a few percent apart. */
const MAX_RESTATEMENT = 0.01;
/** Credits for invalid clicks lower a day's cost by less than this. */
const MAX_CREDIT = 0.03;
/** Each new name is compared with each vanished one, which is done only up to this many comparisons. */
const MAX_COMPARISONS = 1_000_000;

export const listDays = (units: UnitFacts[]): Day[] =>
  [...new Set(units.flatMap(({ costs }) => [...costs.keys()]))].sort((a, b) => a - b);

/** Returns, for each day with cost, whether the two agree. The store's last day may have been exported before it was over. */
export function compareDays(
  { incoming, stored }: Omit<UnitPair, 'evidence'>,
  days: Day[],
  unfinishedDay?: Day,
): boolean[] {
  return days.flatMap((day) => {
    const cost = incoming.costs.get(day) ?? 0;
    const storedCost = stored.costs.get(day) ?? 0;
    if (cost + storedCost === 0 || (day === unfinishedDay && cost > storedCost * (1 + MAX_RESTATEMENT))) return [];
    return Math.abs(cost / storedCost - 1) < MAX_RESTATEMENT;
  });
}

/** Google writes an account's id with dashes or without, and Meta with "act_" or without. A name has no number. */
const toAccountNumber = (account: string): string | undefined =>
  /^(?:act_)?(\d+)$/.exec(account.replaceAll('-', ''))?.[1];

/** One export may give its account's id and the next only its name, which says nothing either way. */
function mayShareAccount({ advertiser: a }: UnitFacts, { advertiser: b }: UnitFacts): boolean {
  if (!a || !b || a === b) return true;
  const numbers = [a, b].flatMap((account) => toAccountNumber(account) ?? []);
  return numbers.length === 1 || (numbers.length === 2 && numbers[0] === numbers[1]);
}

/** `isByName` says that the file has no ids. Two units that both have ids are never taken for one. */
export function matchUnits(incomingUnits: UnitFacts[], storedUnits: UnitFacts[], isByName: boolean): UnitMatches {
  const matches: UnitMatches = { pairs: [] };
  const unmatched = new Set([...incomingUnits, ...storedUnits]);
  const listUnmatched = (units: UnitFacts[]): UnitFacts[] => units.filter((unit) => unmatched.has(unit));

  function match(evidence: UnitPair['evidence'], findCandidates: (incoming: UnitFacts) => UnitFacts[]): void {
    for (const incoming of listUnmatched(incomingUnits)) {
      const candidates = listUnmatched(findCandidates(incoming)).filter((stored) => mayShareAccount(incoming, stored));
      if (candidates.length > 1) matches.doubt ??= { incoming, candidates };
      if (candidates.length !== 1) continue;
      matches.pairs.push({ incoming, stored: candidates[0], evidence });
      unmatched.delete(incoming);
      unmatched.delete(candidates[0]);
    }
  }

  const byId = new Map(storedUnits.map((unit) => [unit.id, [unit]]));
  match('id', ({ id }) => byId.get(id) ?? []);

  const byName = new Map<string, UnitFacts[]>();
  for (const unit of storedUnits.filter(({ id, names }) => isByName || names.some((name) => id.endsWith(name)))) {
    for (const name of unit.names) byName.set(name, [...(byName.get(name) ?? []), unit]);
  }
  match('name', ({ id, names }) => byName.get(names.at(-1) ?? id) ?? []);

  const storedDays = listDays(storedUnits);
  const sharedDays = listDays(incomingUnits).filter((day) => storedDays.includes(day));
  const vanished = listUnmatched(storedUnits);
  if (!isByName || vanished.length * listUnmatched(incomingUnits).length > MAX_COMPARISONS) return matches;
  // With nothing else in common, two accounts may simply have the same budget. Costs that vary are no coincidence.
  const minDistinctCosts = matches.pairs.length > 0 ? 1 : 3;
  match('costs', (incoming) => {
    const distinctCosts = new Set(sharedDays.map((day) => incoming.costs.get(day)).filter(Boolean));
    if (distinctCosts.size < minDistinctCosts) return [];
    return vanished.filter((stored) => {
      const agrees = (day: Day): boolean[] => compareDays({ incoming, stored }, [day], storedDays.at(-1));
      return (
        sharedDays.every((day) => !agrees(day).includes(false)) && sharedDays.some((day) => agrees(day).includes(true))
      );
    });
  });
  return matches;
}

/** Lists the stored days whose cost the file would lower by more than a credit explains. */
export function findLoweredDays(pairs: UnitPair[]): { id: string; day: Day; from: number; to: number }[] {
  return pairs.flatMap(({ incoming, stored }) =>
    [...incoming.costs]
      .map(([day, to]) => ({ id: stored.id, day, from: stored.costs.get(day) ?? 0, to }))
      .filter(({ from, to }) => from > 0 && to < from * (1 - MAX_CREDIT)),
  );
}

/** Adds units up into one, to compare files that are by different levels of an account. */
export function sumUnits(units: UnitFacts[]): UnitFacts {
  const costs: DailyCosts = new Map();
  for (const unit of units) for (const [day, cost] of unit.costs) costs.set(day, (costs.get(day) ?? 0) + cost);
  return { id: '', names: [], advertiser: null, costs };
}
