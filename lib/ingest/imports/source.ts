/**
 * Decides whether a platform's export continues a source that is already stored. Exports often have no account id, and
 * two accounts may give their campaigns the same names, so the evidence is in the campaigns' costs and days.
 */
import { PLATFORM_PATTERNS } from '../files/columns/aliases.ts';
import { compareDays, listDays, type UnitPair } from './source-units.ts';

/** `adjacent` means that the two share no days, but that one takes up where the other ends. */
export type CostMatch = 'same' | 'adjacent' | 'different';

export const MAX_GAP_DAYS = 7;

export function compareCosts(pairs: Omit<UnitPair, 'evidence'>[]): CostMatch {
  const fileDays = listDays(pairs.map(({ incoming }) => incoming));
  const storedDays = listDays(pairs.map(({ stored }) => stored));
  const lastInFile = fileDays.at(-1) ?? 0;
  const lastStored = storedDays.at(-1) ?? 0;
  const agreements = pairs.flatMap((pair) => {
    const days = [...pair.incoming.costs.keys()].filter((day) => pair.stored.costs.has(day));
    return compareDays(pair, days, lastInFile > lastStored ? lastStored : undefined);
  });
  if (agreements.length > 0) return agreements.filter(Boolean).length > agreements.length / 2 ? 'same' : 'different';
  const gap = Math.max(fileDays[0] - lastStored, (storedDays[0] ?? 0) - lastInFile);
  return gap >= 0 && gap <= MAX_GAP_DAYS ? 'adjacent' : 'different';
}

/** A stored source that shares campaigns with the file. */
export interface RelatedSource {
  source: string;
  /** Whether the source is where such a file goes, is named for another platform, or has a name that says neither. */
  kinship: 'own' | 'other platform' | 'unknown';
  costs: CostMatch;
  /** Whether they share a campaign's id, or its name together with its account. */
  sharesIds: boolean;
  /** Whether the shared campaigns are over half of the file's or of the source's, whichever has fewer. */
  sharesMostUnits: boolean;
}

/** `likely` deserves a warning, and `ambiguous` needs the user to name the source. */
export type SourceMatch = { outcome: 'new' } | { outcome: 'certain' | 'likely' | 'ambiguous'; source: string };

/** Names and small ids recur from one platform to the next, so a source that is not the file's own needs more evidence. */
function isCandidate({ kinship, costs, sharesIds, sharesMostUnits }: RelatedSource): boolean {
  if (kinship === 'other platform') return sharesIds && costs === 'same';
  return kinship === 'own' || costs === 'same' || (sharesMostUnits && (sharesIds || costs === 'adjacent'));
}

export function matchSource(related: RelatedSource[]): SourceMatch {
  const candidates = related.filter(isCandidate);
  if (candidates.length === 0) return { outcome: 'new' };
  const proven = candidates.filter(
    ({ kinship, costs, sharesIds }) => costs === 'same' || (sharesIds && (kinship === 'own' || costs === 'adjacent')),
  );
  const own = proven.filter(({ kinship }) => kinship === 'own');
  const best = own.length > 0 ? own : proven;
  if (best.length === 1) return { outcome: 'certain', source: best[0].source };
  const [{ source, kinship, costs, sharesMostUnits }] = candidates;
  const isLikely = candidates.length === 1 && kinship === 'own' && costs === 'adjacent' && sharesMostUnits;
  return { outcome: isLikely ? 'likely' : 'ambiguous', source };
}

const PLATFORM_SYNONYMS = new Map(
  Object.entries({ adwords: 'google', facebook: 'meta', bing: 'microsoft', twitter: 'x' }),
);

/** Gives one key to the ways in which people type a source: "Google", "google" and "Google Ads". */
function toSourceKey(name: string): string {
  const key = name.trim().toLowerCase();
  const word = key.replace(/[ _-]?(ads|advertising)$/, '');
  const platform = PLATFORM_SYNONYMS.get(word) ?? word;
  return Object.hasOwn(PLATFORM_PATTERNS, platform) ? platform : key;
}

/** Returns the spelling under which a source is already known, if it is. */
export function findKnownSource(name: string, known: string[]): string | undefined {
  return known.includes(name) ? name : known.find((source) => toSourceKey(source) === toSourceKey(name));
}

/** A platform's sources are named google, google-2, google-3 and so on. */
export function nameNewSource(platform: string, taken: string[]): string {
  let name = platform;
  for (let number = 2; findKnownSource(name, taken); number++) name = `${platform}-${number}`;
  return name;
}

/** `family` is the file's platform, or the name that the sources of files without one have. */
export function findKinship(source: string, family: string): RelatedSource['kinship'] {
  const key = toSourceKey(source.replace(/-\d+$/, ''));
  if (key === family) return 'own';
  return [key, family].every((name) => Object.hasOwn(PLATFORM_PATTERNS, name)) ? 'other platform' : 'unknown';
}
