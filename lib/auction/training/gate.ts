/** A challenger learns from the earlier logs, and is judged on the later ones, which it never saw. */

import { UserError } from '../../base/errors.ts';
import type { Estimate } from '../../base/numbers.ts';
import { type LearnedModel, learned } from '../mechanism/deep-gsp.ts';
import { corrected, countOf, EVIDENCE, fitResponse, type Log, type Response } from '../mechanism/response.ts';
import { meanWithInterval } from '../rollout/experiment.ts';
import { allocate, type Replay, ratiosOf, replayOf, rewardsOf, worthOf } from './replay.ts';
import type { AuctionSettings, Metrics } from './settings.ts';
import { isTolerable, ledgerOf, type Standing, standingOf } from './tolerance.ts';
import { learnMechanism } from './train-mechanism.ts';

/** A `partial` log has kept only its shown ads. It tells of the rates, but cannot be cleared again. */
export type BufferedLog = Log & { partial?: boolean };

/** Estimates on the held-out logs, each over its value under the benchmark. */
export interface AuctionFigures {
  objective: Estimate;
  metrics: Metrics;
  advertisers: Standing;
}

export interface AuctionVerdict {
  passed: boolean;
  reason: string;
  held_out: number;
  challenger: AuctionFigures;
  champion: AuctionFigures | null;
}

const FEWEST_LOGS = 1000;
const FEWEST_CLICKS = 100;
const FEWEST_EVENTS = 20;
/** A fifth is held out, but no more than this, so that a long buffer does not keep the newest feedback waiting. */
const MOST_HELD_OUT = 8000;

export function checkEnough(logs: Log[], weights: Metrics): void {
  const needs: Array<[what: string, found: number, needed: number]> = [
    ['auction logs', logs.length, FEWEST_LOGS],
    ['clicks', countOf(logs, 'click'), FEWEST_CLICKS],
    ['add-to-carts', countOf(logs, 'cart'), weights.acr && FEWEST_EVENTS],
    ['conversions', countOf(logs, 'conversion'), (weights.cvr || weights.gpm) && FEWEST_EVENTS],
    ['sales with a gmv', countOf(logs, 'sale'), weights.gpm && FEWEST_EVENTS],
    ['shown ads with a cpc', logs.filter(({ shown }) => shown.some(({ cpc }) => cpc > 0)).length, FEWEST_CLICKS],
  ];
  for (const [what, found, needed] of needs) {
    if (found >= needed) continue;
    const message = `Too few ${what} to learn from: there are ${found}, and at least ${needed} are needed.`;
    throw new UserError('too-little-data', `${message} The mechanism in use stays.`);
  }
}

const wholeLogs = (logs: BufferedLog[]): Log[] => logs.filter((log) => !log.partial);

export interface Split {
  training: Log[];
  response: Response;
  /** The later logs, at rates that their own outcomes have corrected. */
  heldOut: Replay;
}

/** `logs` come oldest first. */
export function split(logs: BufferedLog[]): Split {
  const cut = logs.length - Math.min(MOST_HELD_OUT, Math.floor(logs.length / 5));
  const [earlier, later] = [logs.slice(0, cut), logs.slice(cut)];
  const training = wholeLogs(earlier);
  const response = fitResponse(earlier, training);
  return { training, response, heldOut: replayOf(wholeLogs(later), corrected(response, later, EVIDENCE)) };
}

function measure(heldOut: Replay, model: LearnedModel, { weights, tolerance }: AuctionSettings) {
  const [allocation, worth] = [allocate(heldOut, learned(model)), worthOf(heldOut, weights)];
  const benchmark = rewardsOf(heldOut, worth, heldOut.benchmark);
  const rewards = rewardsOf(heldOut, worth, allocation).map((reward, auction) => 1 + reward - benchmark[auction]);
  const { utility: _, ...metrics } = ratiosOf(heldOut, allocation);
  const advertisers = standingOf(ledgerOf(heldOut, allocation, tolerance));
  return { rewards, figures: { objective: meanWithInterval(rewards), metrics, advertisers } };
}

export function judge(
  heldOut: Replay,
  settings: AuctionSettings,
  model: LearnedModel,
  reigning?: LearnedModel,
): AuctionVerdict {
  const challenger = measure(heldOut, model, settings);
  const champion = reigning && measure(heldOut, reigning, settings);
  const { objective, advertisers } = challenger.figures;
  const verdict = (passed: boolean, reason: string): AuctionVerdict => ({
    passed,
    reason,
    held_out: heldOut.logs.length,
    challenger: challenger.figures,
    champion: champion?.figures ?? null,
  });
  if (!(objective.low > 1)) return verdict(false, 'It is not clearly better than the mechanism that wrote the logs.');
  if (!isTolerable(advertisers, settings.tolerance)) {
    return verdict(false, 'Advertisers would lose more of their utility than the tolerance allows.');
  }
  // A champion of the other form, or one that breaks this tolerance, is not what was asked for.
  if (!champion || reigning?.form !== model.form || !isTolerable(champion.figures.advertisers, settings.tolerance)) {
    return verdict(true, 'It beats the mechanism that wrote the logs, within the tolerance.');
  }
  const lead = meanWithInterval(challenger.rewards.map((reward, auction) => reward - champion.rewards[auction]));
  return lead.high < 0
    ? verdict(false, 'The champion does better.')
    : verdict(true, 'It does at least as well as the champion, within the tolerance.');
}

export function challenge(
  logs: BufferedLog[],
  settings: AuctionSettings,
  champion?: LearnedModel,
  onProgress?: (share: number) => void,
): { model: LearnedModel; verdict: AuctionVerdict } {
  checkEnough(logs, settings.weights);
  const { training, response, heldOut } = split(logs);
  const model = learnMechanism(training, response, settings, onProgress);
  return { model, verdict: judge(heldOut, settings, model, champion) };
}
