/** The promotion gate. A challenger is trained on the earlier logs, and evaluated on the later ones. */

import { UserError } from '../../base/errors.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { meanWithInterval } from '../../base/statistics/mean-interval.ts';
import type { BufferedLog } from '../logs/parse.ts';
import { deepGsp, type LearnedModel } from '../mechanism/deep-gsp.ts';
import {
  countOutcomes,
  fitResponseModel,
  type LoggedAuction,
  MIN_EVIDENCE,
  type ResponseModel,
  updateResponseModel,
} from '../mechanism/response-model.ts';
import type { AuctionMetrics } from '../metrics.ts';
import {
  type AuctionReplay,
  allocate,
  buildReplay,
  computeMetricValues,
  computeRatios,
  computeRewards,
} from './replay.ts';
import type { AuctionSettings } from './settings.ts';
import { type AdvertiserImpact, computeUtilities, meetsTolerance, summarizeImpact } from './tolerance.ts';
import { trainMechanism } from './train-mechanism.ts';

/** Estimates on the held-out logs, each as a ratio to the baseline. */
export interface AuctionEvaluation {
  objective: Estimate;
  metrics: AuctionMetrics;
  advertisers: AdvertiserImpact;
}

export interface AuctionGateResult {
  passed: boolean;
  reason: string;
  held_out: number;
  challenger: AuctionEvaluation;
  champion: AuctionEvaluation | null;
}

const MIN_LOGS = 1000;
const MIN_CLICKS = 100;
const MIN_EVENTS = 20;
const HOLD_OUT_ONE_IN = 5;
/** The held-out set is capped, so that a long buffer does not keep the newest feedback out of training. */
const MAX_HELD_OUT = 8000;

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
  /** The later logs, valued at rates that were recalibrated on their own outcomes. */
  heldOut: AuctionReplay;
}

/** `logs` come oldest first. */
export function splitLogs(logs: BufferedLog[]): LogSplit {
  const cut = logs.length - Math.min(MAX_HELD_OUT, Math.floor(logs.length / HOLD_OUT_ONE_IN));
  const earlier = logs.slice(0, cut);
  const later = logs.slice(cut);
  const training = completeLogs(earlier);
  const response = fitResponseModel(earlier, training);
  return {
    training,
    response,
    heldOut: buildReplay(completeLogs(later), updateResponseModel(response, later, MIN_EVIDENCE)),
  };
}

function evaluateModel(heldOut: AuctionReplay, model: LearnedModel, { weights, tolerance }: AuctionSettings) {
  const allocation = allocate(heldOut, deepGsp(model));
  const metricValues = computeMetricValues(heldOut, weights);
  const baseline = computeRewards(heldOut, metricValues, heldOut.baseline);
  // Pairing each auction with its baseline, whose mean reward is 1, removes most of the variance.
  const rewards = computeRewards(heldOut, metricValues, allocation).map(
    (reward, index) => 1 + reward - baseline[index],
  );
  const { utility: _, ...metrics } = computeRatios(heldOut, allocation);
  const advertisers = summarizeImpact(computeUtilities(heldOut, allocation, tolerance));
  return { rewards, evaluation: { objective: meanWithInterval(rewards), metrics, advertisers } };
}

/** Each decision of the gate, as it is recorded on the mechanism's card. */
const DECISIONS = {
  noGain: { passed: false, reason: 'It is not clearly better than the mechanism that wrote the logs.' },
  overTolerance: { passed: false, reason: 'Advertisers would lose more of their utility than the tolerance allows.' },
  beatsBaseline: { passed: true, reason: 'It beats the mechanism that wrote the logs, within the tolerance.' },
  losesToChampion: { passed: false, reason: 'The champion does better.' },
  matchesChampion: { passed: true, reason: 'It does at least as well as the champion, within the tolerance.' },
};

export function evaluateGate(
  heldOut: AuctionReplay,
  settings: AuctionSettings,
  model: LearnedModel,
  championModel?: LearnedModel,
): AuctionGateResult {
  const challenger = evaluateModel(heldOut, model, settings);
  const champion = championModel && evaluateModel(heldOut, championModel, settings);

  function decide(): keyof typeof DECISIONS {
    if (!(challenger.evaluation.objective.low > 1)) return 'noGain';
    if (!meetsTolerance(challenger.evaluation.advertisers, settings.tolerance)) return 'overTolerance';
    // A champion of the other form, or one that violates this tolerance, is not what the user asked for.
    if (!champion || championModel?.form !== model.form) return 'beatsBaseline';
    if (!meetsTolerance(champion.evaluation.advertisers, settings.tolerance)) return 'beatsBaseline';
    const lead = meanWithInterval(challenger.rewards.map((reward, index) => reward - champion.rewards[index]));
    return lead.high < 0 ? 'losesToChampion' : 'matchesChampion';
  }

  return {
    ...DECISIONS[decide()],
    held_out: heldOut.logs.length,
    challenger: challenger.evaluation,
    champion: champion?.evaluation ?? null,
  };
}

export function trainChallenger(
  logs: BufferedLog[],
  settings: AuctionSettings,
  champion?: LearnedModel,
  onProgress?: (share: number) => void,
): { model: LearnedModel; verdict: AuctionGateResult } {
  assertEnoughData(logs, settings.weights);
  const { training, response, heldOut } = splitLogs(logs);
  const model = trainMechanism(training, response, settings, onProgress);
  return { model, verdict: evaluateGate(heldOut, settings, model, champion) };
}
