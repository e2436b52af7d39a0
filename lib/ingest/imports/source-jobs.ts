/**
 * Which source a file belongs to when nobody says. Our own columns go to the default one. An export goes to the source
 * of its platform that already has its campaigns, and otherwise starts a new one: google, google-2 and so on.
 */
import type { Action, Report } from '../../../schemas/generated.ts';
import { parseDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { DEFAULT_SOURCE } from '../deliveries.ts';
import type { DataFile } from '../files/data-file.ts';
import { readRecords } from '../files/read.ts';
import { copyOf } from '../files/text.ts';
import { currentReports } from '../reports/store.ts';
import { describeUnits, sourcesOf, type Unit } from '../units/store.ts';

/** A file's first units, each with its advertiser and its cost on each day. */
type Survey = Map<string, { advertiser?: string | null; costs: Map<number, number> }>;

const SURVEYED_UNITS = 500;

async function surveyOf(file: DataFile): Promise<Survey> {
  const survey: Survey = new Map();
  for await (const batch of readRecords(file).batches) {
    for (const record of batch as (Report | Action)[]) {
      if (!survey.has(record.unit_id) && survey.size < SURVEYED_UNITS) {
        survey.set(copyOf(record.unit_id), {
          advertiser: record.advertiser_id && copyOf(record.advertiser_id),
          costs: new Map(),
        });
      }
      const costs = survey.get(record.unit_id)?.costs;
      if (costs && 'cost' in record)
        costs.set(parseDay(record.date), (costs.get(parseDay(record.date)) ?? 0) + record.cost);
    }
  }
  return survey;
}

/** Platforms restate cost seldom, and by little. Two accounts with equal budgets may be only a few percent apart. */
const RESTATED = 0.01;
const LONGEST_GAP = 7;

/** Whether the campaign-days that both have cost the same or, if there are none, whether one takes up where the other ends. */
async function compareCosts(
  store: Store,
  source: string,
  survey: Survey,
  ids: string[],
): Promise<'same' | 'adjacent' | 'other'> {
  const stored = await store.query<{ unit_id: string; day: number; total: number }>(
    `SELECT unit_id, day, toFloat64(sum(cost)) AS total
     FROM ${currentReports('source = {source:String} AND unit_id IN {ids:Array(String)}')}
     GROUP BY unit_id, day ORDER BY day`,
    { source, ids },
  );
  const days = [...new Set(ids.flatMap((id) => [...(survey.get(id)?.costs.keys() ?? [])]))];
  const [from, through, last] = [Math.min(...days), Math.max(...days), stored.at(-1)?.day ?? 0];
  const equal = stored.flatMap(({ unit_id, day, total }) => {
    const cost = survey.get(unit_id)?.costs.get(day);
    // The earlier export may have been taken before its last day was over.
    if (cost === undefined || cost + total === 0 || (day === last && through > last && cost > total)) return [];
    return Math.abs(cost / total - 1) < RESTATED;
  });
  if (equal.length > 0) return equal.filter(Boolean).length > equal.length / 2 ? 'same' : 'other';
  const gap = Math.max(from - last, (stored[0]?.day ?? 0) - through);
  return gap >= 0 && gap <= LONGEST_GAP ? 'adjacent' : 'other';
}

async function sourceOfExport(store: Store, file: DataFile, platform: string): Promise<string> {
  const sources = await sourcesOf(store, []);
  const family = sources.filter(({ source }) => source.replace(/-\d+$/, '') === platform);
  const survey: Survey = family.length > 0 ? await surveyOf(file) : new Map();
  let fresh = platform;
  for (let number = 2; sources.some(({ source }) => source === fresh); number++) fresh = `${platform}-${number}`;
  const [related, same, adjacent]: string[][] = [[], [], []];
  for (const { source, units } of family) {
    const accountOf = ({ unit_id }: Unit): string | undefined => survey.get(unit_id)?.advertiser ?? undefined;
    const shared = (await describeUnits(store, source, [...survey.keys()])).filter(
      (unit) => !accountOf(unit) || [source, unit.unit_id, accountOf(unit)].includes(unit.advertiser_id),
    );
    if (shared.length === 0) continue;
    related.push(source);
    // Two accounts may share names, but never an id.
    const isProven = !file.layout.isByName || shared.some((unit) => unit.advertiser_id === accountOf(unit));
    const ids = shared.slice(0, 50).map((unit) => unit.unit_id);
    const costs = isProven ? 'same' : await compareCosts(store, source, survey, ids);
    if (costs === 'same') same.push(source);
    if (costs === 'adjacent' && shared.length > Math.min(units, survey.size) / 2) adjacent.push(source);
  }
  if (related.length === 0) return fresh;
  if (same.length === 1) return same[0];
  const doubt = `it shares campaign names with the source "${related.join('" and "')}"`;
  if (related.length === 1 && adjacent.length === 1) {
    file.warnings.add(
      `${doubt} and continues its days, so it is taken for that account. If it is another, undo it and add --source ${fresh}.`,
    );
    return related[0];
  }
  throw new UserError(
    'ambiguous',
    `${file.path}: ${doubt}, but its costs and days do not show whose it is. ` +
      `For the same account add --source ${related[0]}, and for another one --source ${fresh}.`,
  );
}

/** Actions follow their units' reports. */
async function sourceOfActions(store: Store, file: DataFile): Promise<string> {
  if ((await sourcesOf(store, [])).every(({ source }) => source === DEFAULT_SOURCE)) return DEFAULT_SOURCE;
  const sources = await sourcesOf(store, [...(await surveyOf(file)).keys()]);
  const homes = sources.filter(({ shared }) => shared > 0).map(({ source }) => source);
  if (homes.length === 0 || homes.includes(DEFAULT_SOURCE)) return DEFAULT_SOURCE;
  if (homes.length === 1) return homes[0];
  throw new UserError(
    'ambiguous',
    `${file.path}: its units are in the sources ${homes.join(' and ')}. Add --source NAME.`,
  );
}

export async function chooseSource(store: Store, file: DataFile): Promise<string> {
  const { kind, isExport, platform } = file.layout;
  if (file.columns.source) return DEFAULT_SOURCE;
  if (kind === 'actions') return sourceOfActions(store, file);
  // A file of no known platform that is mapped, or lists advertisers, is the marketplace's own: HTTP and Kafka continue it.
  const isMarketplace = !platform && (file.options.map?.length || file.columns.advertiser_id?.[0] === 'advertiser_id');
  if (!isExport || isMarketplace) return DEFAULT_SOURCE;
  return sourceOfExport(store, file, platform ?? 'export');
}
