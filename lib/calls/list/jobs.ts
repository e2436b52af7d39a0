/** Assembles the call list from each source's scores, and puts its reasons into words. */
import { type Handling, listInbox } from '../../alerts/inbox/store.ts';
import { type Day, formatDay, parseDay } from '../../base/day.ts';
import type { Progress } from '../../base/progress.ts';
import { resolveScoringDays } from '../../churn/scoring/jobs.ts';
import { loadUnits } from '../../ingest/units/store.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { loadDailyTotals } from '../history/store.ts';
import { enrolInTrials } from '../holdout/jobs.ts';
import { ensureCallScores } from '../model/jobs.ts';
import type { CallRun } from '../model/store.ts';
import { listNamedUnits } from '../reasons/describe-reason.ts';
import { type CallList, compareCalls, getSubjectId, toCall } from './call.ts';
import type { Call } from './row.ts';
import { type CallFilter, listCallScores, type NamedCallScore, sumCallScores } from './store.ts';

export interface CallRequest extends CallFilter {
  /** By default, each source's last closed day. */
  asOf?: Day;
  source?: string;
  limit?: number;
  offset?: number;
}

export async function wordCalls(store: Store, run: CallRun, scores: NamedCallScore[]): Promise<Call[]> {
  const unitIds = scores.flatMap(({ unit_id, reasons }) => [unit_id, ...listNamedUnits(reasons)]).filter(Boolean);
  const units = await loadUnits(store, run.source, unitIds);
  const unitNames = new Map(units.map(({ unit_id, unit_name }) => [unit_id, unit_name]));
  return scores.map((score) => toCall(run, score, unitNames));
}

/** A day that has no current scores is scored first. */
export async function loadCallList(context: Context, request: CallRequest, progress?: Progress): Promise<CallList> {
  const { store } = context;
  const { asOf, limit = Infinity, offset = 0 } = request;
  const [days] = await resolveScoringDays(context, { asOf });
  const list: CallList = { as_of: null, currency: await loadReportingCurrency(store), sources: [], items: [] };
  const ranked: Array<{ score: NamedCallScore; call: Call }> = [];
  for (const sourceDay of days.filter(({ source }) => !request.source || source === request.source)) {
    const run = await ensureCallScores(context, sourceDay, progress);
    if (asOf === undefined) await enrolInTrials(context, run);
    const [scores, totals] = await Promise.all([
      listCallScores(store, run, { ...request, onList: true }, offset + limit),
      sumCallScores(store, run, request),
    ]);
    const calls = await wordCalls(store, run, scores);
    for (const [index, score] of scores.entries()) ranked.push({ score, call: calls[index] });
    const { source, level, tier, model, horizon } = run;
    const as_of = formatDay(run.day);
    list.sources.push({ source, as_of, level, method: tier, model, horizon, ...totals });
    if (as_of > (list.as_of ?? '')) list.as_of = as_of;
  }
  ranked.sort((a, b) => compareCalls(a.score, b.score));
  return { ...list, items: ranked.slice(offset, offset + limit).map(({ call }) => call) };
}

const TREND_DAYS = 56;
/** Alerts are read newest first, and this many for each row of a page are enough to reach each one's latest. */
const ALERTS_PER_ROW = 20;

export interface DetailedCall extends Call {
  /** Its place in the list, from 1. */
  rank: number;
  /** The daily spend, up to the day that was scored. */
  trend: (number | null)[];
  /** The state of its latest alert, if that is no older than the trend. */
  alert: Handling['state'] | null;
}

/** Adds what a screen shows beside each row of one page. */
export async function addCallDetails(
  { store }: Context,
  { sources, items }: CallList,
  offset: number,
): Promise<DetailedCall[]> {
  const details = new Map<Call, DetailedCall>();
  for (const { source, level, as_of } of sources) {
    const calls = items.filter((call) => call.source === source);
    if (calls.length === 0) continue;
    const ids = calls.map(getSubjectId);
    const range = { from: parseDay(as_of) + 1 - TREND_DAYS, through: parseDay(as_of) };
    const [trends, alerts] = await Promise.all([
      loadDailyTotals(store, { source, level, ids }, range, ['cost']),
      listInbox(store, { source, level, unit_id: ids }, ALERTS_PER_ROW * ids.length),
    ]);
    for (const [index, call] of calls.entries()) {
      const alert = alerts.find(({ unit_id, time }) => unit_id === ids[index] && time >= formatDay(range.from));
      details.set(call, {
        ...call,
        rank: offset + items.indexOf(call) + 1,
        trend: trends[index].cost,
        alert: alert?.state ?? null,
      });
    }
  }
  return items.map((call) => details.get(call) as DetailedCall);
}
