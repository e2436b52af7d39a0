/** From logs to a mechanism: the response model, then the actor, then as much of it as the tolerance allows. */

import { bestOf } from '../../base/numbers.ts';
import { seeded } from '../../base/random.ts';
import { FORMATS } from '../../base/stored-formats.ts';
import { save, type Weights } from '../../nn/weights.ts';
import {
  ACTIONS,
  act,
  type Basis,
  type Layer,
  type LearnedModel,
  linesOf,
  situationOf,
  weakened,
} from '../mechanism/deep-gsp.ts';
import { encoder } from '../mechanism/feature-table.ts';
import { clear, gsp } from '../mechanism/mechanism.ts';
import { indexOfShown, type Log, type Response } from '../mechanism/response.ts';
import { trainActor } from './ddpg.ts';
import {
  type Allocation,
  metricsOf,
  objectiveOf,
  type Replay,
  ratiosOf,
  replayOf,
  rewarder,
  sampleOf,
  worthOf,
} from './replay.ts';
import { type AuctionSettings, eachMetric, type Form, type Metrics } from './settings.ts';
import { isSafelyTolerable, ledgerOf, penalty } from './tolerance.ts';

/** With no weight on revenue, bids would count for nothing at the starting point. */
const LEAST_REVENUE_WEIGHT = 0.02;
const STEPS_BETWEEN_CHECKS = 125;
const CHECKED_ADS = 200_000;
const SHORTLIST = 16;

export function basisOf(replay: Replay, response: Response, weights: Metrics, form: Form): Basis {
  const worth = worthOf(replay, { ...weights, rpm: Math.max(weights.rpm, LEAST_REVENUE_WEIGHT) });
  return { form, response, worth: eachMetric((metric) => worth[metric] / worth.rpm) };
}

const isLong = ({ candidates, slots }: Log): boolean => candidates.length > 2 * (slots + SHORTLIST);

/** Most of a long list can never win. Training keeps the shown ads, and the best by GSP and at the starting point. */
function shortlisted(basis: Basis, logs: Log[]): Log[] {
  const encode = encoder(basis.response.features);
  return logs.map((log) => {
    if (!isLong(log)) return log;
    const [count, places] = [log.candidates.length, log.slots + SHORTLIST];
    const startingPoint = linesOf(situationOf(basis, encode([log])), 0, count, new Float32Array(ACTIONS * count));
    const best = [startingPoint, gsp().lines(log)].flatMap((lines) => clear(log, lines, places));
    const kept = new Set([...best.map(({ index }) => index), ...log.shown.map((ad) => indexOfShown(log, ad))]);
    return { ...log, candidates: log.candidates.filter((_, index) => kept.has(index)) };
  });
}

/** The greatest strength that holds the tolerance, by bisection, or 0. */
function tolerableStrength(replay: Replay, allocationAt: (strength: number) => Allocation, tolerance: number): number {
  let [low, high] = [0, 1];
  for (let strength = 1; high - low > 0.04; strength = (low + high) / 2) {
    if (isSafelyTolerable(ledgerOf(replay, allocationAt(strength), tolerance))) low = strength;
    else high = strength;
  }
  return low;
}

export function learnMechanism(
  logs: Log[],
  response: Response,
  { weights, tolerance, form, steps, seed }: AuctionSettings,
  onProgress?: (share: number) => void,
): LearnedModel {
  const whole = replayOf(logs, response);
  const basis = basisOf(whole, response, weights, form);
  const replay = logs.some(isLong) ? replayOf(shortlisted(basis, logs), response) : whole;
  const situation = situationOf(basis, encoder(response.features)(replay.logs));
  const multipliers = new Float64Array(replay.advertiserCount);
  const reward = rewarder(replay, worthOf(replay, weights), multipliers);
  const penalise = penalty(multipliers, metricsOf(replay, replay.benchmark).utility || 1);

  const sample = sampleOf(replay, CHECKED_ADS);
  function allocator(actor: Weights<Layer>): (strength: number) => Allocation {
    const lines = sample.logs.map(({ candidates: { length } }, auction) =>
      linesOf(situation, sample.starts[auction], length, act(actor, situation.table, sample.starts[auction], length)),
    );
    return (strength) => sample.logs.map((log, auction) => clear(log, weakened(log, lines[auction], strength)));
  }

  // The actor and the penalty chase each other, so the best actor that holds the tolerance need not be the last.
  const contenders: Array<{ model: LearnedModel; objective: number }> = [];
  for (const { step, actor } of trainActor({ replay, situation, reward }, steps, seeded(seed))) {
    if (step % STEPS_BETWEEN_CHECKS > 0 && step < steps) continue;
    onProgress?.(step / steps);
    const model: LearnedModel = { format: FORMATS.mechanism, ...basis, actor: save(actor), strength: 1 };
    if (step === steps) contenders.push({ model, objective: 0 });
    if (tolerance >= 1) continue;
    const allocationAt = allocator(actor);
    penalise(ledgerOf(sample, allocationAt(1), tolerance));
    const strength = step < steps / 2 ? 0 : tolerableStrength(sample, allocationAt, tolerance);
    if (strength === 0) continue;
    const objective = objectiveOf(weights, ratiosOf(sample, allocationAt(strength)));
    contenders.push({ model: { ...model, strength }, objective });
  }
  return bestOf(contenders, ({ objective }) => objective).model;
}
