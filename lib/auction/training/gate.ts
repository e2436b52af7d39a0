/** The promotion gate. A challenger is trained on the earlier logs, and judged on the later ones once bidders have settled. */

import { UserError } from '../../base/errors.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import type { BufferedLog } from '../logs/parse.ts';
import {
  countOutcomes,
  fitResponseModel,
  type LoggedAuction,
  type ResponseModel,
} from '../mechanism/response-model.ts';
import { createMechanism, type MechanismModel, type TunedModel } from '../mechanism/spec.ts';
import { type AuctionMetrics, METRICS, type Metric } from '../metrics.ts';
import { retreat } from './adjust.ts';
import { tuneBestBaseline } from './baselines.ts';
import {
  buildForecast,
  buildHeldOut,
  type Evaluation,
  evaluate,
  type Forecast,
  type HeldOut,
  type Outcome,
} from './forecast.ts';
import { fitJudge } from './judge.ts';
import type { Constraint, Goal } from './objective.ts';
import { type AuctionSettings, countHeldOut } from './settings.ts';
import { meetsTolerance } from './tolerance.ts';
import { buildTrainingSet, trainMechanism } from './train-mechanism.ts';

export interface AuctionGateResult {
  passed: boolean;
  reason: string;
  held_out: number;
  /** The metrics that have a weight or a floor. */
  protects: Metric[];
  /** The challenger's settings, if it is a tuned GSP or uGSP. */
  tuned: Omit<TunedModel, 'format'> | null;
  challenger: Forecast;
  /** The learned mechanism or the tuned one, whichever did not become the challenger. */
  runner_up: Outcome | null;
  champion: Forecast | null;
}

const MIN_LOGS = 1000;
const MIN_CLICKS = 100;
const MIN_EVENTS = 20;
/** Training aims above a floor by this over the root of the events seen, since the rates that it works with are not exact. */
const FLOOR_MARGIN = 0.3;
const MAX_FLOOR_MARGIN = 0.03;
/** A challenger has learned from newer logs, so it replaces a champion that is ahead by no more than this. */
const CHAMPION_LEAD = 0.003;
const METRIC_OUTCOMES = { rpm: 'click', ctr: 'click', acr: 'cart', cvr: 'conversion', gpm: 'sale' } as const;

export function assertEnoughData(logs: LoggedAuction[], weights: AuctionMetrics): void {
  const needs: Array<[what: string, found: number, needed: number]> = [
    ['auction logs', logs.length, MIN_LOGS],
    ['clicks', countOutcomes(logs, 'click'), MIN_CLICKS],
    ['add-to-carts', countOutcomes(logs, 'cart'), weights.acr && MIN_EVENTS],
    ['conversions', countOutcomes(logs, 'conversion'), (weights.cvr || weights.gpm) && MIN_EVENTS],
    ['sales with a gmv', countOutcomes(logs, 'sale'), weights.gpm && MIN_EVENTS],
    ['shown ads with a cpc', logs.filter(({ shown }) => shown.some(({ cpc }) => cpc > 0)).length, MIN_CLICKS],
  ];
  for (const [what, found, needed] of needs) {
    if (found >= needed) continue;
    const message = `Too few ${what} to learn from: there are ${found}, and at least ${needed} are needed.`;
    throw new UserError('too-little-data', `${message} The mechanism in use stays.`);
  }
}

const completeLogs = (logs: BufferedLog[]): LoggedAuction[] => logs.filter((log) => !log.partial);

export interface LogSplit {
  training: LoggedAuction[];
  response: ResponseModel;
  heldOut: HeldOut;
}

/** `logs` come oldest first. */
export function splitLogs(logs: BufferedLog[], progress: Progress = noProgress): LogSplit {
  const cut = logs.length - countHeldOut(logs.length);
  const earlier = logs.slice(0, cut);
  const later = logs.slice(cut);
  const training = completeLogs(earlier);
  progress('Correcting the predicted rates', 0);
  const response = fitResponseModel(earlier, training);
  progress('Correcting the predicted rates', cut / logs.length);
  return { training, response, heldOut: buildHeldOut(completeLogs(later), fitJudge(response, earlier, later)) };
}

/** A metric that no log reports has no floor. */
function buildGoal(logs: LoggedAuction[], { weights, protect, tolerance }: AuctionSettings): Goal {
  const floors = protect.flatMap((metric) => {
    const events = countOutcomes(logs, METRIC_OUTCOMES[metric]);
    return events > 0 ? [[metric, 1 + Math.min(MAX_FLOOR_MARGIN, FLOOR_MARGIN / Math.sqrt(events))]] : [];
  });
  return { weights, tolerance, floors: Object.fromEntries(floors) };
}

/** Each decision of the gate, as it is recorded on the mechanism's card. */
const DECISIONS = {
  noGain: { passed: false, reason: 'It is not clearly better than the mechanism that wrote the logs.' },
  belowFloor: { passed: false, reason: 'A protected metric would fall.' },
  overTolerance: { passed: false, reason: 'Advertisers would lose more of their utility than the tolerance allows.' },
  beatsBaseline: { passed: true, reason: 'It beats the mechanism that wrote the logs, within the tolerance.' },
  losesToChampion: { passed: false, reason: 'The champion does better.' },
  matchesChampion: { passed: true, reason: 'It does at least as well as the champion, within the tolerance.' },
};

interface Contender<Model = MechanismModel> {
  model: Model;
  evaluation: Evaluation;
  /** The objective in the scenario where it is lowest. */
  objective: number;
  /** The constraints that it breaks in any scenario. */
  broken: Constraint[];
}

function assess<Model extends MechanismModel>(
  { scenarios }: HeldOut,
  settings: AuctionSettings,
  model: Model,
): Contender<Model> {
  const evaluation = evaluate(scenarios, createMechanism({ model }), settings);
  const { outcomes } = evaluation;
  const broken: Constraint[] = settings.protect.filter((metric) => outcomes.some(({ metrics }) => metrics[metric] < 1));
  if (!outcomes.every(({ advertisers }) => meetsTolerance(advertisers, settings.tolerance))) broken.push('tolerance');
  return { model, evaluation, objective: Math.min(...outcomes.map(({ objective }) => objective)), broken };
}

const keepsConstraints = ({ broken }: Contender): boolean => broken.length === 0;

/** Training ends close to its constraints, so other rates can put it just past one. That costs a little gain, not all of it. */
function assessWithRetreats(heldOut: HeldOut, settings: AuctionSettings, model: MechanismModel): Contender {
  if (!('actor' in model)) return assess(heldOut, settings, model);
  const first = assess(heldOut, settings, model);
  const retreats = retreat(first, heldOut.scenarios[0], (next) => assess(heldOut, settings, next));
  return retreats.findLast(keepsConstraints) ?? first;
}

/** Picks the best of the `models` that keeps the constraints, or else the first, and decides whether it is promoted. */
export function evaluateGate(
  heldOut: HeldOut,
  settings: AuctionSettings,
  models: MechanismModel[],
  championModel?: MechanismModel,
): { model: MechanismModel; verdict: AuctionGateResult } {
  const { weights, protect } = settings;
  const contenders = models.map((model) => assessWithRetreats(heldOut, settings, model));
  const ranked = contenders.toSorted((one, other) => other.objective - one.objective);
  const challenger = ranked.find(keepsConstraints) ?? contenders[0];
  const champion = championModel && assess(heldOut, settings, championModel);
  const forecast = buildForecast(heldOut, challenger.evaluation, weights);

  function decide(): keyof typeof DECISIONS {
    if (!(forecast.objective.low > 1)) return 'noGain';
    if (!keepsConstraints(challenger)) return challenger.broken.includes('tolerance') ? 'overTolerance' : 'belowFloor';
    // A champion of the other form, or one that breaks these constraints, is not what the user asked for.
    if (!champion || !keepsConstraints(champion)) return 'beatsBaseline';
    if ('form' in champion.model && champion.model.form !== settings.form) return 'beatsBaseline';
    return champion.objective > challenger.objective + CHAMPION_LEAD ? 'losesToChampion' : 'matchesChampion';
  }

  const { model } = challenger;
  const [{ replay, benchmark }] = heldOut.scenarios;
  const verdict = {
    ...DECISIONS[decide()],
    held_out: replay.logs.length,
    protects: METRICS.filter(
      (metric) => (weights[metric] > 0 || protect.includes(metric)) && benchmark.metrics[metric] > 0,
    ),
    tuned: 'formula' in model ? { formula: model.formula, reserve: model.reserve } : null,
    challenger: forecast,
    runner_up: ranked.find((contender) => contender !== challenger)?.evaluation.outcomes[0] ?? null,
    champion: champion ? buildForecast(heldOut, champion.evaluation, weights) : null,
  };
  return { model, verdict };
}

export function trainChallenger(
  logs: BufferedLog[],
  settings: AuctionSettings,
  champion?: MechanismModel,
  progress: Progress = noProgress,
): { model: MechanismModel; verdict: AuctionGateResult } {
  assertEnoughData(logs, settings.weights);
  const { training, response, heldOut } = splitLogs(logs, progress);
  const goal = buildGoal(logs, settings);
  const trainingSet = buildTrainingSet(training, response, settings.steps);
  progress('Tuning GSP and uGSP', 0);
  const tuned = tuneBestBaseline(goal, trainingSet.coarseScenarios, trainingSet.searchTrials);
  progress('Learning', 0);
  const learned = trainMechanism(trainingSet, goal, settings, (share) => progress('Learning', share));
  progress('Judging on the later logs', 0);
  return evaluateGate(heldOut, settings, [learned, tuned], champion);
}
