/**
 * Which source a file belongs to when nobody says. Our own columns go to the default one. An export goes to the source
 * of its platform that already has its campaigns, and otherwise starts a new one: google, google-2 and so on.
 */
import type { Action, Report } from '../../schemas/generated.ts';
import { parseDay } from '../day.ts';
import { UserError } from '../errors.ts';
import type { DataFile } from '../files/data-file.ts';
import { readRecords } from '../files/read.ts';
import { copyOf } from '../files/text.ts';
import { DEFAULT_SOURCE } from '../store/deliveries.ts';
import { currentReports } from '../store/reports.ts';
import type { Store } from '../store/store.ts';
import { describeUnits, sourcesOf } from '../store/units.ts';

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

/** Whether the days that both have cost about the same. Platforms restate cost seldom, and by little. */
async function costsAgree(store: Store, source: string, survey: Survey, ids: string[]): Promise<boolean | undefined> {
  const stored = await store.query<{ unit_id: string; day: number; total: number }>(
    `SELECT unit_id, day, toFloat64(sum(cost)) AS total
     FROM ${currentReports('source = {source:String} AND unit_id IN {ids:Array(String)}')}
     GROUP BY unit_id, day HAVING total > 0`,
    { source, ids: ids.slice(0, 20) },
  );
  const ratios = stored.flatMap(
    ({ unit_id, day, total }) => (survey.get(unit_id)?.costs.get(day) ?? Number.NaN) / total || [],
  );
  const equal = ratios.filter((ratio) => Math.abs(ratio - 1) < 0.05).length;
  return ratios.length < 10 ? undefined : equal > ratios.length / 2;
}

async function sourceOfExport(store: Store, file: DataFile, platform: string): Promise<string> {
  const sources = await sourcesOf(store, []);
  const family = sources.filter(({ source }) => source.replace(/-\d+$/, '') === platform);
  const survey: Survey = family.length > 0 ? await surveyOf(file) : new Map();
  const [related, likely]: string[][] = [[], []];
  for (const { source, units } of family) {
    const known = await describeUnits(store, source, [...survey.keys()]);
    const isSameAccount = (unit: (typeof known)[number]): boolean =>
      [source, unit.unit_id].includes(unit.advertiser_id) ||
      (survey.get(unit.unit_id)?.advertiser ?? unit.advertiser_id) === unit.advertiser_id;
    const shared = known.filter(isSameAccount).map((unit) => unit.unit_id);
    if (shared.length === 0) continue;
    related.push(source);
    // Two accounts may share some names, but never an id.
    const isMostlyShared = shared.length > Math.min(units, survey.size) / 2;
    if (!file.layout.isByName || ((await costsAgree(store, source, survey, shared)) ?? isMostlyShared))
      likely.push(source);
  }
  if (likely.length === 1) return likely[0];
  let fresh = platform;
  for (let number = 2; sources.some(({ source }) => source === fresh); number++) fresh = `${platform}-${number}`;
  if (related.length === 0) return fresh;
  throw new UserError(
    'ambiguous',
    `${file.path}: it shares campaign names with the source "${related.join('" and "')}", but its costs or its other ` +
      `campaigns differ. For the same account add --source ${related[0]}, and for another one --source ${fresh}.`,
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
