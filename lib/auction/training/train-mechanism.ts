/**
 * Trains a mechanism from logs and a response model. A direct search tunes the base score, DDPG trains the actor on top of
 * it, and a second search brings the result within the floors and the tolerance. Bidders settle again at every stage.
 */

import { clamp } from 'es-toolkit';
import { seededRandom } from '../../base/random.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { saveWeights, type Weights } from '../../nn/weights.ts';
import {
  type ActorContext,
  type ActorLayer,
  applyActions,
  blendWithGsp,
  buildActorContext,
  computeActions,
  type LearnedModel,
  type MechanismBase,
  type PricingForm,
  type Tuning,
} from '../mechanism/deep-gsp.ts';
import { createFeatureEncoder, type FeatureTable } from '../mechanism/feature-table.ts';
import { type AffineScores, clearAuction, gsp } from '../mechanism/mechanism.ts';
import { findShownIndex, type LoggedAuction, predictRates, type ResponseModel } from '../mechanism/response-model.ts';
import { type AuctionMetrics, type Metric, mapMetrics } from '../metrics.ts';
import { trainActor } from './ddpg.ts';
import { createScenarios, type Scenario } from './equilibrium.ts';
import { computeMetricValues, type Goal } from './objective.ts';
import { type AuctionReplay, buildReplay, sampleReplay } from './replay.ts';
import { createRewardTerms, createRewardUpdater } from './reward.ts';
import { runTrial, search, type Trial } from './search.ts';
import type { AuctionSettings } from './settings.ts';
import { limitMove } from './trust-region.ts';

/** With no weight on revenue, the base score would ignore bids. */
const MIN_REVENUE_WEIGHT = 0.02;
const STEPS_BETWEEN_CHECKS = 125;
/** Beyond the slots, this many of a long list's best candidates by each of several scores are kept for training. */
const SHORTLIST_SIZE = 12;
/** Bidders are settled on a sample of about this many ads, and on the smaller one for a first, coarse search. */
const SETTLED_ADS = 90_000;
const COARSE_SHARE = 1 / 3;
/** A short training also searches less, so that its time falls with its steps. */
const SEARCH_TRIALS = { perStep: 0.015, min: 10, max: 60 };
/** The first steps of the search along the axes of `toTuning`, and along the strength. */
const TUNING_STEPS = [0.5, -0.25, 0.2, 0.2];
const FINE_TUNING_STEPS = [-0.15, 0.08, 0.08, -0.08, -0.15];
const WEAKER_STRENGTHS = [0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.1];
/** The size of one step of `retreat`. */
const RETREAT = { boost: 0.025, strength: 0.96 };

/** What every training on the same logs shares. */
export interface TrainingSet {
  response: ResponseModel;
  replay: AuctionReplay;
  table: FeatureTable;
  /** These are on samples of the replay. */
  scenarios: Scenario[];
  coarseScenarios: Scenario[];
  searchTrials: number;
}

/** An actor, with its actions on the sample, and their outcome at one point of the search. */
type Checkpoint = Trial & { actions: Float32Array[]; actor: LearnedModel['actor'] };

/** Most of a long list can never win. This keeps the shown ads, and the best by GSP and by each metric's expected value. */
function shortlistCandidates(response: ResponseModel, log: LoggedAuction): LoggedAuction {
  const places = log.slots + SHORTLIST_SIZE;
  if (log.candidates.length <= 3 * places) return log;
  const { click, conversion, sale } = predictRates(response, [log]);
  const conversions = click.map((rate, row) => rate * conversion[row]);
  const sales = conversions.map((rate, row) => rate * sale[row]);
  const none = click.map(() => 0);
  const rankings = [
    gsp().score(log),
    { slopes: click, intercepts: none },
    ...[click, conversions, sales].map((intercepts) => ({ slopes: none, intercepts })),
  ];
  const best = rankings.flatMap((scores) => clearAuction(log, scores, places));
  const kept = new Set([...best.map(({ index }) => index), ...log.shown.map((ad) => findShownIndex(log, ad))]);
  return { ...log, candidates: log.candidates.filter((_, index) => kept.has(index)) };
}

export function buildTrainingSet(
  logs: LoggedAuction[],
  response: ResponseModel,
  steps: number,
  settledAds: number = SETTLED_ADS,
): TrainingSet {
  const replay = buildReplay(
    logs.map((log) => shortlistCandidates(response, log)),
    response,
  );
  return {
    response,
    replay,
    table: createFeatureEncoder(response.features)(replay.logs),
    scenarios: createScenarios(replay, sampleReplay(replay, settledAds)),
    coarseScenarios: createScenarios(replay, sampleReplay(replay, COARSE_SHARE * settledAds)),
    searchTrials: clamp(SEARCH_TRIALS.perStep * steps, SEARCH_TRIALS.min, SEARCH_TRIALS.max),
  };
}

export function buildMechanismBase(
  { scenarios, response }: TrainingSet,
  weights: AuctionMetrics,
  form: PricingForm,
): MechanismBase {
  const values = computeMetricValues(scenarios[0], { ...weights, rpm: Math.max(weights.rpm, MIN_REVENUE_WEIGHT) });
  return { form, response, worth: mapMetrics((metric) => values[metric] / values.rpm) };
}

/** The search moves sales and conversions in units of the revenue that they go with, so that its steps suit any market. */
function toTuning(
  { benchmark: { metrics } }: Scenario,
  [conversionPower, sales, conversions, reserve]: number[],
): Tuning {
  const toMoney = (share: number, amount: number): number => (amount > 0 ? (share * metrics.rpm) / amount : 0);
  return {
    conversionPower,
    salesBoost: toMoney(sales, metrics.gpm),
    conversionBoost: toMoney(conversions, metrics.cvr),
    reserve,
  };
}

const readStrength = (point: number[]): number => clamp(point[TUNING_STEPS.length] ?? 1, 0, 1);

/** Makes a mechanism more cautious by `steps`: it boosts the `falling` sales or conversions, or else moves towards GSP. */
export function retreat(model: LearnedModel, scenario: Scenario, falling: Metric[], steps: number): LearnedModel {
  const [sales, conversions] = (['gpm', 'cvr'] as const).map((metric) =>
    falling.includes(metric) ? steps * RETREAT.boost : 0,
  );
  if (!model.tuning || sales + conversions === 0)
    return { ...model, strength: model.strength * RETREAT.strength ** steps };
  const added = toTuning(scenario, [0, sales, conversions, 0]);
  const salesBoost = model.tuning.salesBoost + added.salesBoost;
  const conversionBoost = model.tuning.conversionBoost + added.conversionBoost;
  return { ...model, tuning: { ...model.tuning, salesBoost, conversionBoost } };
}

export function trainMechanism(
  trainingSet: TrainingSet,
  goal: Goal,
  { form, steps, seed }: Pick<AuctionSettings, 'form' | 'steps' | 'seed'>,
  onProgress?: (share: number) => void,
): LearnedModel {
  const { replay, table, scenarios, coarseScenarios, searchTrials: trials } = trainingSet;
  const sample = scenarios[0].replay;
  const base = buildMechanismBase(trainingSet, goal.weights, form);
  const untuned = buildActorContext({ ...base, tuning: toTuning(scenarios[0], [0, 0, 0, 0]) }, table);
  const tune = (point: number[]): ActorContext => ({
    ...untuned,
    base: { ...base, tuning: toTuning(scenarios[0], point) },
  });
  function score({ logs, starts }: AuctionReplay, point: number[], actions?: Float32Array[]): AffineScores[] {
    const context = tune(point);
    return logs.map((log, auction) => {
      const scores = applyActions(context, starts[auction], log.candidates.length, actions?.[auction]);
      return blendWithGsp(log, scores, readStrength(point));
    });
  }

  // The tolerance is left to the actor at first, since it can spare single groups of advertisers as the base score cannot.
  const { point: coarse } = search({ ...goal, tolerance: 1 }, coarseScenarios, {
    start: TUNING_STEPS.map(() => 0),
    steps: TUNING_STEPS,
    trials,
    score: (point) => score(coarseScenarios[0].replay, point),
  });

  let latest: Checkpoint | undefined;
  function check(actor: Weights<ActorLayer>, strength = 1): Checkpoint & { scores: AffineScores[] } {
    const actions = sample.logs.map(({ candidates }, auction) =>
      computeActions(actor, table, sample.starts[auction], candidates.length),
    );
    const point = [...coarse, strength];
    const scores = score(sample, point, actions);
    return { ...runTrial(goal, scenarios, scores, latest), point, actions, scores, actor: saveWeights(actor) };
  }

  const isConstrained = goal.tolerance < 1 || Object.keys(goal.floors).length > 0;
  const rewards = scenarios.map((scenario) => createRewardTerms(scenario, goal.weights));
  const updaters = rewards.map((terms) => createRewardUpdater(terms, goal));
  // The actor and the penalties chase each other, so the best actor need not be the last.
  let best: Checkpoint | undefined;
  for (const { step, actor } of trainActor({ replay, context: tune(coarse), rewards }, steps, seededRandom(seed))) {
    if (step % STEPS_BETWEEN_CHECKS > 0 && step < steps) continue;
    onProgress?.(step / steps);
    const next = limitMove(actor, check, latest);
    latest = next;
    if (!best || next.merit > best.merit) best = next;
    if (step < steps) for (const [index, update] of updaters.entries()) update(next.equilibria[index], next.scores);
    // The last actor has learned the most. If it goes past a constraint, it may be the best once it is weakened.
    for (const strength of step === steps && isConstrained ? WEAKER_STRENGTHS : []) {
      const weaker = check(actor, strength);
      if (weaker.merit < latest.merit) break;
      latest = weaker;
      if (weaker.merit > best.merit) best = weaker;
    }
  }

  const chosen = best as Checkpoint;
  const { point } = isConstrained
    ? search(goal, scenarios, {
        start: chosen.point,
        steps: FINE_TUNING_STEPS,
        trials,
        score: (trial) => score(sample, trial, chosen.actions),
        nearby: chosen,
      })
    : chosen;
  return { format: FORMAT_VERSIONS.mechanism, ...tune(point).base, actor: chosen.actor, strength: readStrength(point) };
}
