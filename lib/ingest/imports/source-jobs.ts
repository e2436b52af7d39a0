/**
 * Chooses a file's source when the user names none. A file with our own columns goes to the default source. An export
 * goes to the source of its platform that already has its campaigns, and otherwise starts a new one.
 */
import type { Action, Report } from '../../../schemas/generated.ts';
import { parseDay } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { DEFAULT_SOURCE } from '../deliveries.ts';
import type { DataFile } from '../files/data-file.ts';
import { AmbiguityError, fileError } from '../files/errors.ts';
import { copyString } from '../files/formats/text.ts';
import { readRecords } from '../files/read.ts';
import { listDailyCosts } from '../reports/store.ts';
import { listSources, loadUnits, type SourceSize, type Unit } from '../units/store.ts';
import {
  compareCosts,
  isSourceOfPlatform,
  matchSource,
  nameNewSource,
  type RelatedSource,
  type UnitSample,
} from './source.ts';

const MAX_SAMPLED_UNITS = 500;
const MAX_COMPARED_UNITS = 50;

/** Samples the first units in the file, with all of their rows. */
async function sampleUnits(file: DataFile): Promise<UnitSample> {
  const sample: UnitSample = new Map();
  for await (const batch of readRecords(file).batches) {
    for (const record of batch as (Report | Action)[]) {
      if (!sample.has(record.unit_id) && sample.size < MAX_SAMPLED_UNITS) {
        const advertiser = record.advertiser_id && copyString(record.advertiser_id);
        sample.set(copyString(record.unit_id), { advertiser, costs: new Map() });
      }
      const costs = sample.get(record.unit_id)?.costs;
      if (!costs || !('cost' in record)) continue;
      const day = parseDay(record.date);
      costs.set(day, (costs.get(day) ?? 0) + record.cost);
    }
  }
  return sample;
}

/** Returns undefined if the source shares no campaign with the file. */
async function compareWithSource(
  store: Store,
  file: DataFile,
  sample: UnitSample,
  { source, units }: SourceSize,
): Promise<RelatedSource | undefined> {
  const getAccount = ({ unit_id }: Unit): string | undefined => sample.get(unit_id)?.advertiser ?? undefined;
  // A unit that was stored without an account has its source or its own id in that place.
  const shared = (await loadUnits(store, source, [...sample.keys()])).filter(
    (unit) => !getAccount(unit) || [source, unit.unit_id, getAccount(unit)].includes(unit.advertiser_id),
  );
  if (shared.length === 0) return undefined;
  // Two accounts may share campaign names, but never an id.
  const isProven = !file.layout.isByName || shared.some((unit) => unit.advertiser_id === getAccount(unit));
  const ids = shared.slice(0, MAX_COMPARED_UNITS).map((unit) => unit.unit_id);
  const costs = isProven ? 'same' : compareCosts(sample, ids, await listDailyCosts(store, source, ids));
  return { source, costs, sharesMostUnits: shared.length > Math.min(units, sample.size) / 2 };
}

async function chooseSourceOfExport(store: Store, file: DataFile, platform: string): Promise<string> {
  const sources = await listSources(store);
  const candidates = sources.filter(({ source }) => isSourceOfPlatform(source, platform));
  const sample: UnitSample = candidates.length > 0 ? await sampleUnits(file) : new Map();
  const related: RelatedSource[] = [];
  for (const candidate of candidates) {
    const comparison = await compareWithSource(store, file, sample, candidate);
    if (comparison) related.push(comparison);
  }

  const match = matchSource(related);
  const taken = sources.map(({ source }) => source);
  const newName = nameNewSource(platform, taken);
  const overlap = `it shares campaign names with the source "${related.map(({ source }) => source).join('" and "')}"`;
  switch (match.outcome) {
    case 'new':
      return newName;
    case 'certain':
      return match.source;
    case 'likely':
      file.warnings.add(
        `${overlap} and continues its days, so it is taken for that account. If it is another, undo it and add --source ${newName}.`,
      );
      return match.source;
    case 'ambiguous':
      throw fileError(
        file.path,
        new AmbiguityError({
          problem: `${overlap}, but its costs and days do not show whose it is.`,
          fixes: [
            { option: 'source', value: related[0].source, condition: 'For the same account' },
            { option: 'source', value: newName, condition: 'For another account' },
          ],
        }),
      );
  }
}

/** Actions go to the source that has their units' reports. */
async function chooseSourceOfActions(store: Store, file: DataFile): Promise<string> {
  if ((await listSources(store)).every(({ source }) => source === DEFAULT_SOURCE)) return DEFAULT_SOURCE;
  const sources = await listSources(store, [...(await sampleUnits(file)).keys()]);
  const matches = sources.filter(({ shared }) => shared > 0).map(({ source }) => source);
  if (matches.length === 0 || matches.includes(DEFAULT_SOURCE)) return DEFAULT_SOURCE;
  if (matches.length === 1) return matches[0];
  const problem = `its units are in the sources ${matches.join(' and ')}.`;
  throw fileError(file.path, new AmbiguityError({ problem, fixes: [{ option: 'source', value: 'NAME' }] }));
}

export async function chooseSource(store: Store, file: DataFile): Promise<string> {
  const { kind, isExport, platform } = file.layout;
  if (file.columns.source) return DEFAULT_SOURCE;
  if (kind === 'actions') return chooseSourceOfActions(store, file);
  // A file of no known platform that is mapped by hand, or that lists advertisers, is the marketplace's own. It goes to
  // the default source, so that HTTP and Kafka can continue it.
  const isMarketplace = !platform && (file.options.map?.length || file.columns.advertiser_id?.[0] === 'advertiser_id');
  if (!isExport || isMarketplace) return DEFAULT_SOURCE;
  return chooseSourceOfExport(store, file, platform ?? 'export');
}
