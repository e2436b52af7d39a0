/**
 * Decides whether a platform's export continues a source that is already stored. Exports often have no account id, and
 * two accounts may give their campaigns the same names, so the evidence is in the campaigns' costs and days.
 */
import type { Day } from '../../base/day.ts';

/** A sample of a file's units, each with its advertiser and its cost on each day. */
export type UnitSample = Map<string, { advertiser?: string | null; costs: Map<Day, number> }>;

/** `adjacent` means that the two share no days, but that one takes up where the other ends. */
export type CostMatch = 'same' | 'adjacent' | 'different';

/** Platforms restate cost seldom, and by little, whereas two accounts with equal budgets may be a few percent apart. */
const MAX_RESTATEMENT = 0.01;
const MAX_GAP_DAYS = 7;

/** Compares the sampled costs of `unitIds` with their stored costs, which must be in order of day. */
export function compareCosts(
  sample: UnitSample,
  unitIds: string[],
  stored: { unit_id: string; day: Day; total: number }[],
): CostMatch {
  const fileDays = [...new Set(unitIds.flatMap((id) => [...(sample.get(id)?.costs.keys() ?? [])]))];
  const lastInFile = Math.max(...fileDays);
  const lastStored = stored.at(-1)?.day ?? 0;
  const agreements = stored.flatMap(({ unit_id, day, total }) => {
    const cost = sample.get(unit_id)?.costs.get(day);
    if (cost === undefined || cost + total === 0) return [];
    // The earlier export may have been taken before its last day was over.
    if (day === lastStored && lastInFile > lastStored && cost > total) return [];
    return Math.abs(cost / total - 1) < MAX_RESTATEMENT;
  });
  if (agreements.length > 0) return agreements.filter(Boolean).length > agreements.length / 2 ? 'same' : 'different';
  const gap = Math.max(Math.min(...fileDays) - lastStored, (stored[0]?.day ?? 0) - lastInFile);
  return gap >= 0 && gap <= MAX_GAP_DAYS ? 'adjacent' : 'different';
}

/** A stored source that shares campaigns with the file. */
export interface RelatedSource {
  source: string;
  costs: CostMatch;
  /** Whether the shared campaigns are over half of the file's or of the source's, whichever has fewer. */
  sharesMostUnits: boolean;
}

/** `likely` deserves a warning, and `ambiguous` needs the user to name the source. */
export type SourceMatch = { outcome: 'new' | 'ambiguous' } | { outcome: 'certain' | 'likely'; source: string };

export function matchSource(related: RelatedSource[]): SourceMatch {
  if (related.length === 0) return { outcome: 'new' };
  const same = related.filter(({ costs }) => costs === 'same');
  if (same.length === 1) return { outcome: 'certain', source: same[0].source };
  const [{ source, costs, sharesMostUnits }] = related;
  if (related.length === 1 && costs === 'adjacent' && sharesMostUnits) return { outcome: 'likely', source };
  return { outcome: 'ambiguous' };
}

/** A platform's sources are named google, google-2, google-3 and so on. */
export function nameNewSource(platform: string, taken: string[]): string {
  let name = platform;
  for (let number = 2; taken.includes(name); number++) name = `${platform}-${number}`;
  return name;
}

export const isSourceOfPlatform = (source: string, platform: string): boolean =>
  source.replace(/-\d+$/, '') === platform;
