/**
 * Trains a mechanism from logs and a response model. A direct search tunes the base score, DDPG trains the actor on top of
 * it, and a second search brings the result within the floors and the tolerance. Bidders settle again at every stage.
 */

import { clamp } from 'es-toolkit';
import { argMax } from '../../base/collections.ts';
import { seededRandom } from '../../base/random.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { saveWeights, type Weights } from '../../nn/weights.ts';
import {
  type ActorLayer,
  applyActions,
  blendWithGsp,
  buildActorContext,
  computeActions,
  type LearnedModel,
  type MechanismBase,
  NO_TUNING,
  type PricingForm,
} from '../mechanism/deep-gsp.ts';
import { createFeatureEncoder, type FeatureTable } from '../mechanism/feature-table.ts';
import { type AffineScores, clearAuction, gsp } from '../mechanism/mechanism.ts';
import { findShownIndex, type LoggedAuction, predictRates, type ResponseModel } from '../mechanism/response-model.ts';
import { type AuctionMetrics, mapMetrics } from '../metrics.ts';
import { adjust, retreat } from './adjust.ts';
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
/** The share of the reported progress that DDPG takes. The rest is the last search's. */
const DDPG_SHARE = 0.8;
/** Beyond the slots, this many of a long list's best candidates by each of several scores are kept for training. */
const SHORTLIST_SIZE = 12;
/** Bidders are settled on a sample of about this many ads, and on the smaller one for a first, coarse search. */
const SETTLED_ADS = 90_000;
const COARSE_SHARE = 1 / 3;
/** A short training also searches less, so that its time falls with its steps. */
const SEARCH_TRIALS = { perStep: 0.015, min: 10, max: 60 };
/** The first steps of the search along the axes of `adjust`. The first search leaves the strength alone. */
const TUNING_STEPS = [0.5, -0.25, 0.2, 0.2];
const FINE_TUNING_STEPS = [-0.15, 0.08, 0.08, -0.08, -0.15];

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

/** A mechanism, with its actor's actions on the sample and their settled outcome. */
type Checkpoint = Omit<Trial, 'point'> & { model: LearnedModel; actions: Float32Array[]; scores: AffineScores[] };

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

export function trainMechanism(
  trainingSet: TrainingSet,
  goal: Goal,
  { form, steps, seed }: Pick<AuctionSettings, 'form' | 'steps' | 'seed'>,
  onProgress?: (share: number) => void,
): LearnedModel {
  const { replay, table, scenarios, coarseScenarios, searchTrials: trials } = trainingSet;
  const [scenario] = scenarios;
  const untuned = { ...buildMechanismBase(trainingSet, goal.weights, form), tuning: NO_TUNING, strength: 1 };
  const context = buildActorContext(untuned, table);
  function score(
    { logs, starts }: AuctionReplay,
    base: MechanismBase & { strength: number },
    actions?: Float32Array[],
  ): AffineScores[] {
    const tuned = { ...context, base };
    return logs.map((log, auction) =>
      blendWithGsp(log, applyActions(tuned, starts[auction], log.candidates.length, actions?.[auction]), base.strength),
    );
  }

  // The tolerance is left to the actor at first, since it can spare single groups of advertisers as the base score cannot.
  const coarse = search({ ...goal, tolerance: 1 }, coarseScenarios, {
    steps: TUNING_STEPS,
    trials,
    score: (point) => score(coarseScenarios[0].replay, adjust(untuned, scenario, point)),
  });
  const base = adjust(untuned, scenario, coarse.point);

  let latest: Checkpoint | undefined;
  function assess(model: LearnedModel, actions: Float32Array[]): Checkpoint {
    const scores = score(scenario.replay, model, actions);
    return { ...runTrial(goal, scenarios, scores, latest), model, actions, scores };
  }
  function check(actor: Weights<ActorLayer>): Checkpoint {
    const { logs, starts } = scenario.replay;
    const actions = logs.map((log, auction) => computeActions(actor, table, starts[auction], log.candidates.length));
    return assess({ format: FORMAT_VERSIONS.mechanism, ...base, actor: saveWeights(actor) }, actions);
  }

  const rewards = scenarios.map((one) => createRewardTerms(one, goal.weights));
  const updaters = rewards.map((terms) => createRewardUpdater(terms, goal));
  const environment = { replay, context: { ...context, base }, rewards };
  let best: Checkpoint | undefined;
  for (const { step, actor } of trainActor(environment, steps, seededRandom(seed))) {
    if (step % STEPS_BETWEEN_CHECKS > 0 && step < steps) continue;
    onProgress?.((DDPG_SHARE * step) / steps);
    latest = limitMove(actor, check, latest && { merit: latest.merit, actor: latest.model.actor });
    if (!best || latest.merit > best.merit) best = latest;
    if (step < steps) for (const [index, update] of updaters.entries()) update(latest.equilibria[index], latest.scores);
  }

  // The actor and the penalties chase each other. The last actor has learned the most, but may be past a constraint.
  const last = latest as Checkpoint;
  const repaired = retreat(last, scenario, (model) => assess(model, last.actions));
  const chosen = argMax([best ?? last, ...repaired], ({ merit }) => merit);
  if (goal.tolerance === 1 && Object.keys(goal.floors).length === 0) return chosen.model;
  let tried = 0;
  const { point } = search(goal, scenarios, {
    steps: FINE_TUNING_STEPS,
    trials: trials / 2,
    score: (offsets) => score(scenario.replay, adjust(chosen.model, scenario, offsets), chosen.actions),
    nearby: chosen,
    onTrial: () => onProgress?.(DDPG_SHARE + (1 - DDPG_SHARE) * Math.min(1, ++tried / (trials / 2))),
  });
  return adjust(chosen.model, scenario, point);
}
