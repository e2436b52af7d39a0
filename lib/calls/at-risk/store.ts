/**
 * Whom to call, from each source's newest unit scores. An advertiser is the sum of its units, so it needs no model of
 * its own. Filtering, sorting and paging happen here, on a few narrow columns; names and trends are read for a page only.
 */
import type { Level } from '../../../schemas/generated.ts';
import type { Unit } from '../../ingest/units/store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';

export const SHOWN = {
  spending: 'still_spending',
  warned: 'still_spending AND at_risk',
  quiet: 'NOT still_spending',
  all: 'true',
};

export interface CallFilter {
  level: Level;
  show: keyof typeof SHOWN;
  /** Part of a name or an id, in any letter case. */
  search?: string;
  source?: string;
  owner?: string;
  category?: string;
  advertiser_id?: string;
}

export interface CallTotals {
  units: number;
  /** Over the alert threshold. */
  units_at_risk: number;
  spend_at_risk: number;
  window_cost: number;
}

export interface Call extends CallTotals {
  source: string;
  id: string;
  /** For an advertiser, its unit with the most spend at risk. The reason is that unit's. */
  unit_id: string;
  /** For an advertiser, the mean of its units', weighted by their spend. Null when a rule made the ranking. */
  churn_risk: number | null;
}

export type NamedCall = Call & Unit & { reason: string };

const NEWEST = `
  SELECT source, as_of, model FROM scored_days FINAL
  WHERE level = 'unit' AND task = 'churn'
    AND (source, toUInt16(as_of)) IN (SELECT source, day FROM days FINAL WHERE state = 'closed')
  ORDER BY source, as_of DESC, run DESC LIMIT 1 BY source`;

const OF_NEWEST = `level = 'unit' AND task = 'churn' AND (source, as_of, model) IN (${NEWEST})`;

export const newestScorings = (store: Store): Promise<{ source: string; as_of: string; model: string }[]> =>
  store.query(NEWEST);

/** Sets of a million are made of hashes, which is several times faster than of text. */
const among = (id: string, rows: string, theirs = id): string =>
  `cityHash64(source, ${id}) IN (SELECT cityHash64(source, ${theirs}) FROM ${rows})`;

const ADVERTISER = "if(advertiser_id = '', unit_id, advertiser_id)";
const matching = (...columns: string[]): string =>
  `unit_facts WHERE ${columns.map((column) => `positionCaseInsensitiveUTF8(${column}, {search:String})`).join(' OR ')}`;

/** A former name still finds a unit, but a former owner does not. */
function scoresOf(filter: CallFilter): string {
  const current = (column: 'owner' | 'category'): string => {
    const isIt = `${column} = {${column}:String}`;
    return among('unit_id', `units WHERE ${among('unit_id', `unit_facts WHERE ${isIt}`)} AND ${isIt}`);
  };
  const conditions = [
    OF_NEWEST,
    // One warned unit puts its advertiser on the list, with all that it still spends.
    filter.level === 'advertiser' && filter.show === 'warned'
      ? `${SHOWN.spending} AND ${among('advertiser_id', `scores FINAL WHERE ${OF_NEWEST} AND ${SHOWN.warned}`)}`
      : SHOWN[filter.show],
    filter.source && 'source = {source:String}',
    filter.advertiser_id && 'advertiser_id = {advertiser_id:String}',
    filter.owner && current('owner'),
    filter.category && current('category'),
    filter.search &&
      (filter.level === 'unit'
        ? among('unit_id', matching('unit_id', 'unit_name', 'advertiser_id', 'advertiser_name'))
        : among('advertiser_id', matching(ADVERTISER, 'advertiser_name'), ADVERTISER)),
  ];
  return `(SELECT * FROM scores FINAL WHERE ${conditions.filter(Boolean).join(' AND ')}) AS score`;
}

const TOTALS = `count() AS units, countIf(at_risk) AS units_at_risk,
  sum(score.spend_at_risk) AS spend_at_risk, sum(score.window_cost) AS window_cost`;

/** For rows named `score`. */
export const MEAN_RISK = 'avgWeighted(score.churn_risk, toFloat64(score.window_cost))';

function callsOf(filter: CallFilter): string {
  const lead = (column: string): string => `argMax(${column}, score.spend_at_risk)`;
  return filter.level === 'unit'
    ? `(SELECT source, unit_id AS id, unit_id, reasons[1] AS reason, churn_risk, 1 AS units,
          toUInt8(at_risk + 0) AS units_at_risk, spend_at_risk, window_cost FROM ${scoresOf(filter)})`
    : `(SELECT source, advertiser_id AS id, ${lead('score.unit_id')} AS unit_id, ${lead('reasons[1]')} AS reason,
          ${MEAN_RISK} AS churn_risk, ${TOTALS} FROM ${scoresOf(filter)} GROUP BY source, id)`;
}

const ORDER = 'ORDER BY spend_at_risk DESC, source DESC, id DESC';

/** At the store's usual limit, summing a million units by advertiser spills to disk and takes three times as long. */
const SPILL_BYTES = 2 ** 29;

export const callKey = ({ spend_at_risk, source, id }: Call): string[] => [spend_at_risk.toFixed(6), source, id];

/** By spend at risk, from just past the `callKey` in `after`. */
export function listCalls(store: Store, filter: CallFilter, limit: number, after: string[] = []): Promise<Call[]> {
  const past =
    '(spend_at_risk, source, id) < (toDecimal128OrZero({key:Array(String)}[1], 6), {key:Array(String)}[2], {key:Array(String)}[3])';
  return store.query(
    `SELECT * EXCEPT reason FROM ${callsOf(filter)} WHERE ${after.length ? past : 'true'} ${ORDER} LIMIT {limit:UInt32}
     SETTINGS max_bytes_before_external_group_by = ${SPILL_BYTES}`,
    { ...filter, limit, key: after },
  );
}

export async function callTotals(store: Store, filter: CallFilter): Promise<CallTotals> {
  return (await store.query<CallTotals>(`SELECT ${TOTALS} FROM ${scoresOf(filter)}`, { ...filter }))[0];
}

export async function firstReasons(store: Store, source: string, ids: string[]): Promise<Map<string, string>> {
  const rows = await store.query<{ unit_id: string; reason: string }>(
    `SELECT unit_id, reasons[1] AS reason FROM scores FINAL
     WHERE ${OF_NEWEST} AND source = {source:String} AND unit_id IN {ids:Array(String)}`,
    { source, ids },
  );
  return new Map(rows.map(({ unit_id, reason }) => [unit_id, reason]));
}

/** The whole list. */
export function streamCalls(store: Store, filter: CallFilter): AsyncIterable<NamedCall[]> {
  const sql = `SELECT * FROM ${callsOf(filter)} AS call LEFT JOIN units AS unit USING (source, unit_id) ${ORDER}`;
  return store.stream(sql, { ...filter });
}

/** What the list can be filtered by. */
export async function callChoices(store: Store): Promise<Record<'owners' | 'categories', string[]>> {
  const values = (column: string): string => `arraySort(groupUniqArrayIf(1000)(${column}, ${column} != ''))`;
  const sql = `SELECT ${values('owner')} AS owners, ${values('category')} AS categories FROM unit_facts`;
  return (await store.query<Record<'owners' | 'categories', string[]>>(sql))[0];
}
