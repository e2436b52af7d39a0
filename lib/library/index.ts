/** The package's entry point. It scores plain records, makes call lists and runs auctions, with no store and no server. */
import * as z from 'zod';
import type { RecordSchema } from '../../schemas/avro.ts';
import {
  type Action,
  type AuctionRequest,
  type AuctionResult,
  actionSchema,
  type Report,
  reportSchema,
  type Score,
} from '../../schemas/generated.ts';
import { createAuctionRequestReader } from '../auction/logs/validate.ts';
import { runAuction } from '../auction/mechanism/mechanism.ts';
import { createMechanism, type MechanismSpec } from '../auction/mechanism/spec.ts';
import { groupBy } from '../base/collections.ts';
import { type Day, formatDay, parseDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { checkFormatVersion } from '../base/stored-formats.ts';
import { getTimeZone } from '../base/time-zone.ts';
import { compareCalls } from '../calls/list/call.ts';
import type { Call } from '../calls/list/row.ts';
import type { CallModel } from '../calls/model/model.ts';
import { createScorer } from '../calls/model/score.ts';
import { toFallSettings } from '../calls/model/settings.ts';
import type { ChurnModel } from '../churn/model/model.ts';
import { scoreWith } from '../churn/scoring/scorer.ts';
import type { MarketHistory } from '../churn/windows/history.ts';
import { buildWindows } from '../churn/windows/windows.ts';
import { lastClosedDay } from '../ingest/days/calendar.ts';
import { DEFAULT_SOURCE } from '../ingest/deliveries.ts';
import { recordReader } from '../records/reader.ts';
import { listSourceCalls } from './calls.ts';
import { buildMarket } from './histories.ts';

export type {
  Action,
  AuctionRequest,
  AuctionResult,
  Candidate,
  Report,
  Score,
  Winner,
} from '../../schemas/generated.ts';
export type { Call };
export { UserError };

/** What `adkeep models export` prints: a churn model, the call list's model, or a learned mechanism. */
export interface ExportedModel {
  id: string;
  task: string;
  model: { format: number };
}

export interface Records {
  /** The reports of all units, since a unit is compared with its own past, its advertiser's other units and the market. */
  reports: Iterable<Report>;
  actions?: Iterable<Action>;
  /** The day to score, as YYYY-MM-DD. By default, each source's last closed day. */
  asOf?: string;
  /** The account's time zone, such as Europe/Berlin. The default is UTC. */
  timeZone?: string;
}

const iterableSchema = z.custom<Iterable<never>>(
  (value) => Symbol.iterator in Object(value),
  'must be a list of records',
);
const recordsSchema = z.strictObject({
  reports: iterableSchema,
  actions: iterableSchema.nullish(),
  asOf: z.iso.date().optional(),
  timeZone: z.string().default('UTC'),
});
const weight = z.number().min(0);
const baselineSchema = z.union(
  [z.strictObject({ squash: weight }), z.strictObject({ lambdas: z.tuple([weight, weight, weight]) })],
  'Give one number as squash, or three as lambdas, and none below zero.',
);

/** Arguments are checked at run time, because callers in JavaScript have no type checker. */
function parseArgument<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given);
  if (error) throw new UserError('usage', z.prettifyError(error));
  return data;
}

const DEFAULT_HORIZON = 28;

/** Any other task is one of the churn model's. */
const KINDS_BY_TASK: Record<string, string> = { auction: 'mechanism', fall: 'call model' };

function unwrapModel<Model>(exported: ExportedModel, kind: 'model' | 'call model' | 'mechanism'): Model {
  checkFormatVersion(kind, exported?.model?.format);
  if ((KINDS_BY_TASK[exported.task] ?? 'model') === kind) return exported.model as Model;
  throw new UserError('usage', `${exported.id} is for ${exported.task}, and cannot be used here.`);
}

/** Validates the records, and groups them by source. */
function readBySource<Item extends Report | Action>(
  schema: RecordSchema,
  records: Iterable<Item>,
  timeZone: string,
): Map<string, Item[]> {
  const read = recordReader<Item>(schema, { timeZone });
  const valid = Array.from(records, (record, index) => {
    try {
      return read(record);
    } catch (error) {
      throw new UserError('invalid', `${schema.name.toLowerCase()}s[${index}]: ${(error as Error).message}`);
    }
  });
  const currencies = new Set(valid.flatMap((record) => ('currency' in record && record.currency) || []));
  if (currencies.size > 1) {
    throw new UserError(
      'invalid',
      `The reports are in ${[...currencies].join(' and ')}. Convert them into one currency first.`,
    );
  }
  return groupBy(valid, ({ source }) => source ?? DEFAULT_SOURCE);
}

/** Builds each source's history, with the day to score. */
function readMarkets(records: Records): Array<{ market: MarketHistory; reports: Report[]; day: Day }> {
  const { reports, actions, asOf, timeZone } = parseArgument(recordsSchema, records);
  const actionsBySource = readBySource<Action>(actionSchema, actions ?? [], timeZone);
  return [...readBySource<Report>(reportSchema, reports, timeZone)].map(([source, sourceReports]) => {
    const market = buildMarket(source, sourceReports, actionsBySource.get(source) ?? [], getTimeZone(timeZone));
    const { first, closed } = market.calendar;
    const day = asOf === undefined ? lastClosedDay(market.calendar) : parseDay(asOf);
    if (closed[day - first]) return { market, reports: sourceReports, day };
    throw new UserError('invalid', `The reports of source "${source}" close no day${asOf ? ` "${asOf}"` : ''}.`);
  });
}

/**
 * Makes a function that lists everyone who spent in the last 7 days, as `adkeep calls --all` would for the same records.
 * The most urgent come first. Without a model, they are ranked by the biggest drop so far.
 */
export function callLister(exported?: ExportedModel): (records: Records) => Call[] {
  const model = exported && unwrapModel<CallModel>(exported, 'call model');
  const callScorer = createScorer(model?.settings ?? toFallSettings({ fallHorizonDays: DEFAULT_HORIZON }), model);
  return (records) =>
    readMarkets(records)
      .flatMap(({ market, reports, day }) => listSourceCalls(callScorer, market, reports, day))
      .sort((a, b) => compareCalls(a.score, b.score))
      .map(({ call }) => call);
}

/** Makes a function that scores every eligible unit, riskiest first, as `adkeep score` would for the same records. */
export function scorer(exported: ExportedModel): (records: Records) => Score[] {
  const model = unwrapModel<ChurnModel>(exported, 'model');
  const { settings } = model;
  const getRisk = (score: Score): number => score.churn_risk ?? score.probability ?? 0;
  return (records) => {
    const markets = readMarkets(records);
    const lastDays = new Map(markets.map(({ market }) => [market.source, formatDay(lastClosedDay(market.calendar))]));
    const windows = markets.flatMap(({ market, day }) => buildWindows(market, day, settings));
    const scores = scoreWith({ id: exported.id, model, settings }, windows);
    // As in the store, a source's last day has no later one that the model could have seen.
    for (const score of scores) score.hindsight &&= score.as_of !== lastDays.get(score.source);
    return scores.sort(
      (a, b) => getRisk(b) - getRisk(a) || b.spend_at_risk - a.spend_at_risk || b.window_cost - a.window_cost,
    );
  };
}

/** A learned mechanism, GSP (`bid × pctr ^ squash`), or uGSP with its three weights. */
export type Mechanism = ExportedModel | { squash: number } | { lambdas: [number, number, number] };

function toMechanismSpec(mechanism: Mechanism): MechanismSpec {
  if ('squash' in Object(mechanism) || 'lambdas' in Object(mechanism)) return parseArgument(baselineSchema, mechanism);
  const exported = mechanism as ExportedModel;
  return { model: unwrapModel(exported, 'mechanism'), id: exported.id };
}

/** Makes a function that runs one auction. `scores` give the units' intents to a mechanism that learned from those. */
export function auctioneer(
  mechanism: Mechanism = { squash: 1 },
  scores: Iterable<Pick<Score, 'unit_id' | 'intent'>> = [],
): (request: AuctionRequest) => AuctionResult {
  const ranking = createMechanism(toMechanismSpec(mechanism));
  const intents = new Map(Array.from(scores, ({ unit_id, intent }) => [unit_id, intent]));
  const read = createAuctionRequestReader();
  return (request) => runAuction(ranking, Object.assign(read(request), { intents }));
}
