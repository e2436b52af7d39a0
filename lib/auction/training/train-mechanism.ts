/** Trains a mechanism from logs and a response model: it runs DDPG, and keeps the best actor that meets the tolerance. */

import { argMax } from '../../base/collections.ts';
import { seededRandom } from '../../base/random.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { saveWeights, type Weights } from '../../nn/weights.ts';
import {
  ACTION_SIZE,
  type ActorLayer,
  applyActions,
  blendWithGsp,
  buildActorContext,
  computeActions,
  type LearnedModel,
  type MechanismBase,
  type PricingForm,
} from '../mechanism/deep-gsp.ts';
import { createFeatureEncoder } from '../mechanism/feature-table.ts';
import { clearAuction, gsp } from '../mechanism/mechanism.ts';
import { findShownIndex, type LoggedAuction, type ResponseModel } from '../mechanism/response-model.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { mapMetrics } from '../metrics.ts';
import { trainActor } from './ddpg.ts';
import {
  type Allocation,
  type AuctionReplay,
  buildReplay,
  computeMetrics,
  computeMetricValues,
  computeObjective,
  computeRatios,
  createReward,
  sampleReplay,
} from './replay.ts';
import type { AuctionSettings } from './settings.ts';
import { computeUtilities, createPenaltyUpdater, meetsToleranceWithMargin } from './tolerance.ts';

/** With no weight on revenue, the base score would ignore bids. */
const MIN_REVENUE_WEIGHT = 0.02;
const STEPS_BETWEEN_CHECKS = 125;
const CHECKED_ADS = 200_000;
/** Beyond the slots, this many of a long list's best candidates are kept for training. */
const SHORTLIST_SIZE = 16;
const STRENGTH_PRECISION = 0.04;

export function buildMechanismBase(
  replay: AuctionReplay,
  response: ResponseModel,
  weights: AuctionMetrics,
  form: PricingForm,
): MechanismBase {
  const values = computeMetricValues(replay, { ...weights, rpm: Math.max(weights.rpm, MIN_REVENUE_WEIGHT) });
  return { form, response, worth: mapMetrics((metric) => values[metric] / values.rpm) };
}

const hasManyCandidates = ({ candidates, slots }: LoggedAuction): boolean =>
  candidates.length > 2 * (slots + SHORTLIST_SIZE);

/** Most of a long list can never win. This keeps the shown ads, and the best ones by GSP and by the base score. */
function shortlistCandidates(base: MechanismBase, logs: LoggedAuction[]): LoggedAuction[] {
  const encode = createFeatureEncoder(base.response.features);
  return logs.map((log) => {
    if (!hasManyCandidates(log)) return log;
    const count = log.candidates.length;
    const places = log.slots + SHORTLIST_SIZE;
    const baseScores = applyActions(
      buildActorContext(base, encode([log])),
      0,
      count,
      new Float32Array(ACTION_SIZE * count),
    );
    const best = [baseScores, gsp().score(log)].flatMap((scores) => clearAuction(log, scores, places));
    const kept = new Set([...best.map(({ index }) => index), ...log.shown.map((ad) => findShownIndex(log, ad))]);
    return { ...log, candidates: log.candidates.filter((_, index) => kept.has(index)) };
  });
}

/** Finds by bisection the greatest strength that meets the tolerance. It returns 0 if none does. */
function findMaxStrength(
  replay: AuctionReplay,
  allocationAt: (strength: number) => Allocation,
  tolerance: number,
): number {
  let low = 0;
  let high = 1;
  for (let strength = 1; high - low > STRENGTH_PRECISION; strength = (low + high) / 2) {
    if (meetsToleranceWithMargin(computeUtilities(replay, allocationAt(strength), tolerance))) low = strength;
    else high = strength;
  }
  return low;
}

export function trainMechanism(
  logs: LoggedAuction[],
  response: ResponseModel,
  { weights, tolerance, form, steps, seed }: AuctionSettings,
  onProgress?: (share: number) => void,
): LearnedModel {
  const fullReplay = buildReplay(logs, response);
  const base = buildMechanismBase(fullReplay, response, weights, form);
  const replay = logs.some(hasManyCandidates) ? buildReplay(shortlistCandidates(base, logs), response) : fullReplay;
  const context = buildActorContext(base, createFeatureEncoder(response.features)(replay.logs));
  const multipliers = new Float64Array(replay.advertiserCount);
  const reward = createReward(replay, computeMetricValues(replay, weights), multipliers);
  const updatePenalty = createPenaltyUpdater(multipliers, computeMetrics(replay, replay.baseline).utility || 1);

  const sample = sampleReplay(replay, CHECKED_ADS);
  function createAllocator(actor: Weights<ActorLayer>): (strength: number) => Allocation {
    const scores = sample.logs.map(({ candidates: { length } }, auction) =>
      applyActions(
        context,
        sample.starts[auction],
        length,
        computeActions(actor, context.table, sample.starts[auction], length),
      ),
    );
    return (strength) =>
      sample.logs.map((log, auction) => clearAuction(log, blendWithGsp(log, scores[auction], strength)));
  }

  // The actor and the penalty chase each other, so the best actor that holds the tolerance need not be the last.
  const checkpoints: Array<{ model: LearnedModel; objective: number }> = [];
  for (const { step, actor } of trainActor({ replay, context, reward }, steps, seededRandom(seed))) {
    if (step % STEPS_BETWEEN_CHECKS > 0 && step < steps) continue;
    onProgress?.(step / steps);
    const model: LearnedModel = { format: FORMAT_VERSIONS.mechanism, ...base, actor: saveWeights(actor), strength: 1 };
    if (step === steps) checkpoints.push({ model, objective: 0 });
    if (tolerance >= 1) continue;
    const allocationAt = createAllocator(actor);
    updatePenalty(computeUtilities(sample, allocationAt(1), tolerance));
    const strength = step < steps / 2 ? 0 : findMaxStrength(sample, allocationAt, tolerance);
    if (strength === 0) continue;
    const objective = computeObjective(weights, computeRatios(sample, allocationAt(strength)));
    checkpoints.push({ model: { ...model, strength }, objective });
  }
  return argMax(checkpoints, ({ objective }) => objective).model;
}
