/**
 * The SQL of the call list, which ranks units or advertisers by spend at risk, from each source's latest unit scores.
 * An advertiser is the sum of its units, so it needs no model of its own. Filtering, sorting and paging use only a few
 * narrow columns, and names and trends are read afterwards, for one page.
 */
import type { Level } from '../../../schemas/generated.ts';
import type { Unit } from '../../ingest/units/store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';

const SHOW_CONDITIONS = {
  spending: 'still_spending',
  warned: 'still_spending AND at_risk',
  quiet: 'NOT still_spending',
  all: 'true',
};

export interface CallFilter {
  level: Level;
  show: keyof typeof SHOW_CONDITIONS;
  /** Part of a name or an id, in any letter case. */
  search?: string;
  source?: string;
  owner?: string;
  category?: string;
  advertiser_id?: string;
}

export interface CallTotals {
  units: number;
  /** The units whose risk is over the alert threshold. */
  units_at_risk: number;
  spend_at_risk: number;
  window_cost: number;
}

/** One row of the list: a unit or an advertiser. */
export interface AtRiskRow extends CallTotals {
  source: string;
  id: string;
  /** For an advertiser, this is its unit with the most spend at risk, and the reason shown is that unit's. */
  unit_id: string;
  /** For an advertiser, this is the spend-weighted mean over its units. It is null when the rule made the ranking. */
  churn_risk: number | null;
}

export type NamedCall = AtRiskRow & Unit & { reason: string };

/** The last closed day of a source that has been scored, and the model that scored it last. */
export interface LatestScoring {
  source: string;
  as_of: string;
  model: string;
}

const LATEST_SCORINGS = `
  SELECT source, as_of, model FROM scored_days FINAL
  WHERE level = 'unit' AND task = 'churn'
    AND (source, toUInt16(as_of)) IN (SELECT source, day FROM days FINAL WHERE state = 'closed')
  ORDER BY source, as_of DESC, run DESC LIMIT 1 BY source`;

const IS_LATEST_SCORE = `level = 'unit' AND task = 'churn' AND (source, as_of, model) IN (${LATEST_SCORINGS})`;

export const listLatestScorings = (store: Store): Promise<LatestScoring[]> => store.query(LATEST_SCORINGS);

/** Keeps the rows whose `id` occurs in `rows`. With a million ids, a set of hashes is several times faster than one of text. */
const semiJoin = (id: string, rows: string, otherId = id): string =>
  `cityHash64(source, ${id}) IN (SELECT cityHash64(source, ${otherId}) FROM ${rows})`;

/** A unit that names no advertiser is its own. */
const ADVERTISER_ID = "if(advertiser_id = '', unit_id, advertiser_id)";
const searchSql = (...columns: string[]): string =>
  `unit_facts WHERE ${columns.map((column) => `positionCaseInsensitiveUTF8(${column}, {search:String})`).join(' OR ')}`;

/** `unit_facts` keeps former values too. A search finds a unit by a former name, but the filters use only current values. */
function filteredScoresSql(filter: CallFilter): string {
  const hasCurrent = (column: 'owner' | 'category'): string => {
    const matches = `${column} = {${column}:String}`;
    return semiJoin('unit_id', `units WHERE ${semiJoin('unit_id', `unit_facts WHERE ${matches}`)} AND ${matches}`);
  };
  const conditions = [
    IS_LATEST_SCORE,
    // One warned unit puts its advertiser on the list, with all that it still spends.
    filter.level === 'advertiser' && filter.show === 'warned'
      ? `${SHOW_CONDITIONS.spending} AND ${semiJoin('advertiser_id', `scores FINAL WHERE ${IS_LATEST_SCORE} AND ${SHOW_CONDITIONS.warned}`)}`
      : SHOW_CONDITIONS[filter.show],
    filter.source && 'source = {source:String}',
    filter.advertiser_id && 'advertiser_id = {advertiser_id:String}',
    filter.owner && hasCurrent('owner'),
    filter.category && hasCurrent('category'),
    filter.search &&
      (filter.level === 'unit'
        ? semiJoin('unit_id', searchSql('unit_id', 'unit_name', 'advertiser_id', 'advertiser_name'))
        : semiJoin('advertiser_id', searchSql(ADVERTISER_ID, 'advertiser_name'), ADVERTISER_ID)),
  ];
  return `(SELECT * FROM scores FINAL WHERE ${conditions.filter(Boolean).join(' AND ')}) AS score`;
}

const TOTAL_COLUMNS = `count() AS units, countIf(at_risk) AS units_at_risk,
  sum(score.spend_at_risk) AS spend_at_risk, sum(score.window_cost) AS window_cost`;

/** The spend-weighted mean risk of rows that have the alias `score`. */
export const MEAN_RISK = 'avgWeighted(score.churn_risk, toFloat64(score.window_cost))';

function callsSql(filter: CallFilter): string {
  const ofRiskiestUnit = (column: string): string => `argMax(${column}, score.spend_at_risk)`;
  return filter.level === 'unit'
    ? `(SELECT source, unit_id AS id, unit_id, reasons[1] AS reason, churn_risk, 1 AS units,
          toUInt8(at_risk + 0) AS units_at_risk, spend_at_risk, window_cost FROM ${filteredScoresSql(filter)})`
    : `(SELECT source, advertiser_id AS id, ${ofRiskiestUnit('score.unit_id')} AS unit_id, ${ofRiskiestUnit('reasons[1]')} AS reason,
          ${MEAN_RISK} AS churn_risk, ${TOTAL_COLUMNS} FROM ${filteredScoresSql(filter)} GROUP BY source, id)`;
}

const ORDER = 'ORDER BY spend_at_risk DESC, source DESC, id DESC';

/** At the store's usual limit, summing a million units by advertiser spills to disk and takes three times as long. */
const MAX_GROUP_BY_BYTES = 2 ** 29;

export const callCursor = ({ spend_at_risk, source, id }: AtRiskRow): string[] => [
  spend_at_risk.toFixed(6),
  source,
  id,
];

/** Lists a page by keyset pagination. `after` is the `callCursor` of the last row of the page before. */
export function listCalls(store: Store, filter: CallFilter, limit: number, after: string[] = []): Promise<AtRiskRow[]> {
  const isAfterCursor =
    '(spend_at_risk, source, id) < (toDecimal128OrZero({key:Array(String)}[1], 6), {key:Array(String)}[2], {key:Array(String)}[3])';
  return store.query(
    `SELECT * EXCEPT reason FROM ${callsSql(filter)} WHERE ${after.length ? isAfterCursor : 'true'} ${ORDER} LIMIT {limit:UInt32}
     SETTINGS max_bytes_before_external_group_by = ${MAX_GROUP_BY_BYTES}`,
    { ...filter, limit, key: after },
  );
}

export async function sumCalls(store: Store, filter: CallFilter): Promise<CallTotals> {
  return (await store.query<CallTotals>(`SELECT ${TOTAL_COLUMNS} FROM ${filteredScoresSql(filter)}`, { ...filter }))[0];
}

export async function loadFirstReasons(store: Store, source: string, ids: string[]): Promise<Map<string, string>> {
  const rows = await store.query<{ unit_id: string; reason: string }>(
    `SELECT unit_id, reasons[1] AS reason FROM scores FINAL
     WHERE ${IS_LATEST_SCORE} AND source = {source:String} AND unit_id IN {ids:Array(String)}`,
    { source, ids },
  );
  return new Map(rows.map(({ unit_id, reason }) => [unit_id, reason]));
}

export function streamCalls(store: Store, filter: CallFilter): AsyncIterable<NamedCall[]> {
  const sql = `SELECT * FROM ${callsSql(filter)} AS call LEFT JOIN units AS unit USING (source, unit_id) ${ORDER}`;
  return store.stream(sql, { ...filter });
}

const MAX_FILTER_CHOICES = 1000;

/** Lists the owners and categories that the list can be filtered by. */
export async function listFilterChoices(store: Store): Promise<Record<'owners' | 'categories', string[]>> {
  const values = (column: string): string =>
    `arraySort(groupUniqArrayIf(${MAX_FILTER_CHOICES})(${column}, ${column} != ''))`;
  const sql = `SELECT ${values('owner')} AS owners, ${values('category')} AS categories FROM unit_facts`;
  return (await store.query<Record<'owners' | 'categories', string[]>>(sql))[0];
}
