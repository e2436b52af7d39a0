/** What `import ... from 'adkeep'` gives: scores and auctions from plain records, with no store and no server. */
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
import { auctionRequestReader } from '../auction/logs/validate.ts';
import { type Choice, mechanismOf } from '../auction/mechanism/choice.ts';
import { runAuction } from '../auction/mechanism/mechanism.ts';
import { parseDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { groupBy } from '../base/numbers.ts';
import { checkFormat } from '../base/stored-formats.ts';
import { zoneNamed } from '../base/time-zone.ts';
import type { ChurnModel } from '../churn/model/model.ts';
import { scoreWith } from '../churn/scoring/scorer.ts';
import { lastClosedIn } from '../churn/windows/history.ts';
import { windowsOn } from '../churn/windows/windows.ts';
import { DEFAULT_SOURCE } from '../ingest/deliveries.ts';
import { recordReader } from '../records/reader.ts';
import { marketOf } from './market.ts';

export type {
  Action,
  AuctionRequest,
  AuctionResult,
  Candidate,
  Report,
  Score,
  Winner,
} from '../../schemas/generated.ts';
export { UserError };

/** What `adkeep models export` prints: a churn model, or a learned mechanism. */
export interface ExportedModel {
  id: string;
  task: string;
  model: { format: number };
}

export interface Records {
  /** Of all units, since a unit is judged beside its own past, its advertiser's other units and the market. */
  reports: Iterable<Report>;
  actions?: Iterable<Action>;
  /** The day to score, as YYYY-MM-DD. By default, each source's last closed day. */
  asOf?: string;
  /** The account's, such as Europe/Berlin. UTC by default. */
  timeZone?: string;
}

const list = z.custom<Iterable<never>>((value) => Symbol.iterator in Object(value), 'must be a list of records');
const RECORDS = z.strictObject({
  reports: list,
  actions: list.nullish(),
  asOf: z.iso.date().optional(),
  timeZone: z.string().default('UTC'),
});
const weight = z.number().min(0);
const BASELINE = z.union(
  [z.strictObject({ squash: weight }), z.strictObject({ lambdas: z.tuple([weight, weight, weight]) })],
  'Give one number as squash, or three as lambdas, and none below zero.',
);

/** Callers in JavaScript have no types to stop a slip. */
function checked<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given);
  if (error) throw new UserError('usage', z.prettifyError(error));
  return data;
}

function modelIn<Model>(exported: ExportedModel, kind: 'model' | 'mechanism'): Model {
  checkFormat(kind, exported?.model?.format);
  if ((exported.task === 'auction') === (kind === 'mechanism')) return exported.model as Model;
  throw new UserError('usage', `${exported.id} is for ${exported.task}, and cannot be used here.`);
}

function bySource<Item extends Report | Action>(
  schema: RecordSchema,
  records: Iterable<Item>,
  timeZone: string,
): Map<string, Item[]> {
  const read = recordReader<Item>(schema, { timeZone });
  const clean = Array.from(records, (record, index) => {
    try {
      return read(record);
    } catch (error) {
      throw new UserError('invalid', `${schema.name.toLowerCase()}s[${index}]: ${(error as Error).message}`);
    }
  });
  return groupBy(clean, ({ source }) => source ?? DEFAULT_SOURCE);
}

/** Makes a function that scores every eligible unit, riskiest first, as `adkeep score` would for the same records. */
export function scorer(exported: ExportedModel): (records: Records) => Score[] {
  const model = modelIn<ChurnModel>(exported, 'model');
  const { settings } = model;
  const risk = (score: Score): number => score.churn_risk ?? score.probability ?? 0;
  return (records) => {
    const { reports, actions, asOf, timeZone } = checked(RECORDS, records);
    const actionsOf = bySource<Action>(actionSchema, actions ?? [], timeZone);
    const windows = [...bySource<Report>(reportSchema, reports, timeZone)].flatMap(([source, own]) => {
      const market = marketOf(source, own, actionsOf.get(source) ?? [], zoneNamed(timeZone));
      const { first, closed } = market.calendar;
      const day = asOf === undefined ? lastClosedIn(market.calendar) : parseDay(asOf);
      if (closed[day - first]) return windowsOn(market, day, settings);
      throw new UserError('invalid', `The reports of source "${source}" close no day${asOf ? ` "${asOf}"` : ''}.`);
    });
    return scoreWith({ id: exported.id, model, settings }, windows).sort(
      (a, b) => risk(b) - risk(a) || b.spend_at_risk - a.spend_at_risk || b.window_cost - a.window_cost,
    );
  };
}

/** A learned mechanism, GSP (`bid × pctr ^ squash`), or uGSP with its three weights. */
export type Mechanism = ExportedModel | { squash: number } | { lambdas: [number, number, number] };

function choiceOf(mechanism: Mechanism): Choice {
  if ('squash' in Object(mechanism) || 'lambdas' in Object(mechanism)) return checked(BASELINE, mechanism);
  const exported = mechanism as ExportedModel;
  return { model: modelIn(exported, 'mechanism'), id: exported.id };
}

/** Makes a function that runs one auction. `scores` give the units' intents to a mechanism that learned from those. */
export function auctioneer(
  mechanism: Mechanism = { squash: 1 },
  scores: Iterable<Pick<Score, 'unit_id' | 'intent'>> = [],
): (request: AuctionRequest) => AuctionResult {
  const rank = mechanismOf(choiceOf(mechanism));
  const intents = new Map(Array.from(scores, ({ unit_id, intent }) => [unit_id, intent]));
  const read = auctionRequestReader();
  return (request) => runAuction(rank, Object.assign(read(request), { intents }));
}
