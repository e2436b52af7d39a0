/**
 * Fits a file to what is stored. It chooses the source when the user names none, gives known units their stored ids,
 * and asks before the file lowers stored costs. A file with our own columns goes to the default source as it is.
 */
import { sumBy, uniq } from 'es-toolkit';
import type { Action, Report } from '../../../schemas/generated.ts';
import { formatDay, parseDay } from '../../base/day.ts';
import { formatMoney, pluralize } from '../../base/format.ts';
import { memoize } from '../../base/memoize.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { DEFAULT_SOURCE } from '../deliveries.ts';
import type { DataFile } from '../files/data-file.ts';
import { type Ambiguity, AmbiguityError, fileError } from '../files/errors.ts';
import { copyString } from '../files/formats/text.ts';
import { readRecords } from '../files/read.ts';
import { listSources, type SourceSize } from '../units/store.ts';
import {
  compareCosts,
  findKinship,
  findKnownSource,
  MAX_GAP_DAYS,
  matchSource,
  nameNewSource,
  type RelatedSource,
} from './source.ts';
import { listUnreportedSources, loadUnitFacts } from './source-store.ts';
import { findLoweredDays, listDays, matchUnits, sumUnits, type UnitFacts, type UnitMatches } from './source-units.ts';

/** An account has far fewer units than this. A larger source is a marketplace's, and is compared by a sample of ids. */
const MAX_COMPARED_UNITS = 20_000;
const MAX_SAMPLED_IDS = 500;

/** Gathers the first units in the file, with all of their rows. */
async function surveyUnits(file: DataFile): Promise<UnitFacts[]> {
  const units = new Map<string, UnitFacts>();
  for await (const batch of readRecords(file).batches) {
    for (const record of batch as (Report | Action)[]) {
      if (!units.has(record.unit_id) && units.size < MAX_COMPARED_UNITS) {
        const id = copyString(record.unit_id);
        const names = 'unit_name' in record && record.unit_name ? [copyString(record.unit_name)] : [];
        units.set(id, {
          id,
          names,
          advertiser: record.advertiser_id ? copyString(record.advertiser_id) : null,
          costs: new Map(),
        });
      }
      const costs = units.get(record.unit_id)?.costs;
      if (!costs || !('cost' in record)) continue;
      const day = parseDay(record.date);
      costs.set(day, (costs.get(day) ?? 0) + record.cost);
    }
  }
  return [...units.values()];
}

interface Comparison extends UnitMatches {
  source: string;
  incoming: UnitFacts[];
  stored: UnitFacts[];
}

async function compareWithSources(store: Store, file: DataFile, sources: SourceSize[]): Promise<Comparison[]> {
  const incoming = sources.length > 0 ? await surveyUnits(file) : [];
  const days = listDays(incoming);
  const range = { from: (days[0] ?? 0) - MAX_GAP_DAYS, through: (days.at(-1) ?? 0) + MAX_GAP_DAYS };
  const [sampledIds = []] = chunkIds(new Set(incoming.slice(0, MAX_SAMPLED_IDS).map(({ id }) => id)));
  const comparisons: Comparison[] = [];
  for (const { source, units } of sources) {
    const stored = await loadUnitFacts(store, source, range, units > MAX_COMPARED_UNITS ? sampledIds : undefined);
    const isByName = file.layout.isByName || file.layout.kind === 'actions';
    comparisons.push({ source, incoming, stored, ...matchUnits(incoming, stored, isByName) });
  }
  return comparisons;
}

const ask = (file: DataFile, ambiguity: Ambiguity): Error => fileError(file.path, new AmbiguityError(ambiguity));

function describeRelation(
  file: DataFile,
  { source, incoming, stored, pairs }: Comparison,
  family: string,
): RelatedSource {
  return {
    source,
    kinship: findKinship(source, family),
    costs: compareCosts(pairs),
    sharesIds: pairs.some(
      (pair) =>
        (pair.evidence === 'id' && !file.layout.isByName) ||
        (pair.incoming.advertiser !== null && pair.incoming.advertiser === pair.stored.advertiser),
    ),
    sharesMostUnits: pairs.length > Math.min(incoming.length, stored.length) / 2,
  };
}

/** A report by ad or by account has no unit in common with one by campaign, yet it is the same money. */
function hasSameTotals({ incoming, stored, pairs }: Comparison): boolean {
  const pair = { incoming: sumUnits(incoming), stored: sumUnits(stored) };
  return pairs.length === 0 && new Set(pair.incoming.costs.values()).size > 1 && compareCosts([pair]) === 'same';
}

async function chooseSourceOfExport(
  store: Store,
  file: DataFile,
  comparisons: Comparison[],
  family: string,
): Promise<string> {
  const sharing = comparisons.filter(({ pairs, doubt }) => pairs.length > 0 || doubt);
  const unreported = sharing.length > 0 ? await listUnreportedSources(store) : [];
  const match = matchSource(
    sharing
      .map((comparison) => describeRelation(file, comparison, family))
      // A source that has only actions so far has no costs to compare, and none to lose.
      .map((related) => (unreported.includes(related.source) ? { ...related, sharesIds: true } : related)),
  );
  const taken = comparisons.map(({ source }) => source);
  const newName = family === DEFAULT_SOURCE ? family : nameNewSource(family, taken);
  const another = { option: 'source' as const, value: newName, condition: 'For another account' };
  if (match.outcome === 'new') {
    const twin = comparisons.find(hasSameTotals);
    if (!twin) return newName;
    const problem = `its days cost what those of the source "${twin.source}" do, under other units, so the money would count twice. Export it by the same units as before.`;
    throw ask(file, { problem, fixes: [another] });
  }
  const overlap = `it shares campaigns with the source "${match.source}"`;
  if (match.outcome === 'ambiguous') {
    throw ask(file, {
      problem: `${overlap}, but its costs and days do not show whose it is.`,
      fixes: [{ option: 'source', value: match.source, condition: 'For the same account' }, another],
    });
  }
  if (match.outcome === 'likely') {
    file.warnings.push({
      problem: `${overlap} and continues its days, so it is taken for that account. If it is not, undo the import.`,
      fixes: [another],
    });
  }
  return match.source;
}

/** Actions go to the source that has their units' reports. */
function chooseSourceOfActions(file: DataFile, comparisons: Comparison[]): string {
  const { platform } = file.layout;
  const sharing = comparisons.filter(({ pairs }) => pairs.length > 0).map(({ source }) => source);
  const matches = sharing.filter((source) => !platform || findKinship(source, platform) !== 'other platform');
  if (matches.includes(DEFAULT_SOURCE)) return DEFAULT_SOURCE;
  if (matches.length > 1) {
    throw ask(file, {
      problem: `its units are in the sources ${matches.join(' and ')}.`,
      fixes: [{ option: 'source', value: 'NAME' }],
    });
  }
  if (matches.length === 1 || !platform) return matches[0] ?? DEFAULT_SOURCE;
  if (comparisons.length > 0) file.warnings.push({ problem: 'none of its campaigns has a report yet', fixes: [] });
  return (
    findKnownSource(
      platform,
      comparisons.map(({ source }) => source),
    ) ?? platform
  );
}

/** A report by ad leaves out the ads that have been deleted since, and with them what they cost. */
function findDaysToKeep(file: DataFile, { pairs }: Comparison): Set<string> {
  const { overlap } = file.options;
  const lowered = overlap === 'keep' || (!overlap && file.layout.parts.length > 0) ? findLoweredDays(pairs) : [];
  if (overlap || lowered.length === 0) return new Set(lowered.map(({ id, day }) => formatDay(day) + id));
  const days = pluralize(uniq(lowered.map(({ day }) => day)).length, 'stored day');
  const [from, to] = [sumBy(lowered, (each) => each.from), sumBy(lowered, (each) => each.to)].map(formatMoney);
  const units = pluralize(uniq(lowered.map(({ id }) => id)).length, 'unit');
  throw ask(file, {
    problem: `it lowers the cost of ${units}, such as "${lowered[0].id}", on ${days} from ${from} to ${to}. An export leaves out the ads and keywords that were deleted or filtered out.`,
    fixes: [
      { option: 'overlap', value: 'keep', condition: 'To keep those stored figures and import the rest' },
      { option: 'overlap', value: 'replace', condition: 'If the lower figures are right' },
    ],
  });
}

function reconcileUnits(file: DataFile, comparison: Comparison): void {
  const { pairs, doubt } = comparison;
  if (doubt && file.options.overlap !== 'replace') {
    const ids = doubt.candidates.slice(0, 3).map(({ id }) => id);
    throw ask(file, {
      problem: `"${doubt.incoming.id}" has the name or the costs of several stored units: "${ids.join('", "')}".`,
      fixes: [
        { option: 'translate', value: `unit_id:${doubt.incoming.id}=${ids[0]}`, condition: 'To say which one it is' },
        { option: 'overlap', value: 'replace', condition: 'If it is a new unit' },
      ],
    });
  }
  for (const { incoming, stored } of pairs.filter(({ evidence }) => evidence === 'costs')) {
    const problem = `"${incoming.id}" cost what "${stored.names.at(-1) ?? stored.id}" did on every day that both have, so it is taken for that unit, renamed`;
    file.warnings.push({ problem, fixes: [] });
  }
  const storedIds = new Map(pairs.map(({ incoming, stored }) => [incoming.id, stored.id]));
  const kept = findDaysToKeep(file, comparison);
  file.reconcile = (item) => {
    const record = item as Report | Action;
    const id = storedIds.get(record.unit_id) ?? record.unit_id;
    if ('cost' in record && id !== record.unit_id) record.unit_name ??= record.unit_id;
    record.unit_id = id;
    if (kept.size > 0 && 'cost' in record && kept.has(record.date + id)) return 'lower than stored';
  };
}

/** The cells of a source column take the spelling of the sources that are stored, or else the first in the file. */
function reconcileSourceColumn(file: DataFile, known: string[]): void {
  const respell = memoize((name: string): string => {
    const source = findKnownSource(name, known) ?? copyString(name);
    if (!known.includes(source)) known.push(source);
    return source;
  });
  file.reconcile = (item) => {
    const record = item as Report | Action;
    record.source &&= respell(record.source);
    return undefined;
  };
}

/** Returns the source of the rows that name none, and sets the file's `reconcile`. */
export async function fitToStore(store: Store, file: DataFile): Promise<string> {
  const { layout, options, columns } = file;
  const { kind, isExport, platform } = layout;
  const typed = options.source?.trim();
  if (kind !== 'reports' && kind !== 'actions') return typed || DEFAULT_SOURCE;
  const sources = await listSources(store);
  const names = uniq([...sources.map(({ source }) => source), DEFAULT_SOURCE]);
  const named = typed && (findKnownSource(typed, names) ?? typed);
  if (columns.source) reconcileSourceColumn(file, names);
  if (columns.source || (kind === 'reports' && !isExport)) return named || DEFAULT_SOURCE;

  // A file of no known platform that is mapped by hand, or that lists advertisers, is the marketplace's own. It goes to
  // the default source, so that HTTP and Kafka can continue it.
  const isMarketplace =
    !platform && (kind === 'actions' || options.map?.length || columns.advertiser_id?.[0] === 'advertiser_id');
  const settled = named || (isMarketplace && names.length === 1 ? DEFAULT_SOURCE : undefined);
  // A marketplace's files are large and have ids, so they are spared the pass that a comparison takes.
  if (settled && isMarketplace && !layout.isByName && layout.parts.length === 0 && !options.overlap) return settled;

  const comparisons = await compareWithSources(
    store,
    file,
    sources.filter(({ source }) => !settled || source === settled),
  );
  const source =
    settled ??
    (kind === 'actions'
      ? chooseSourceOfActions(file, comparisons)
      : await chooseSourceOfExport(store, file, comparisons, isMarketplace ? DEFAULT_SOURCE : (platform ?? 'export')));
  const comparison = comparisons.find((each) => each.source === source);
  if (comparison) reconcileUnits(file, comparison);
  return source;
}
