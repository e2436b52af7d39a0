/**
 * DDPG's replay buffer. An experience is a logged auction, cleared again with one ad's action perturbed in both
 * directions. Random memory access would take as long as the networks do, so auctions and batches are read in runs.
 */
import { randomNormal } from 'd3-random';
import type { Random } from '../../base/random.ts';
import type { Weights } from '../../nn/weights.ts';
import {
  ACTION_SIZE,
  type ActorContext,
  type ActorLayer,
  applyAction,
  applyActions,
  computeActions,
} from '../mechanism/deep-gsp.ts';
import { sliceRows } from '../mechanism/feature-table.ts';
import { type AffineScores, clearAuction, findContenders, type Placement, rankScore } from '../mechanism/mechanism.ts';
import { withBids } from './equilibrium.ts';
import { DDPG } from './hyperparameters.ts';
import type { AuctionReplay } from './replay.ts';
import { computeReward, type RewardTerms } from './reward.ts';

const { bufferSize } = DDPG;
/**
 * A full buffer is overwritten at this stride, which is its size over the golden ratio, so that any contiguous run holds
 * experiences of all ages. Random overwriting would keep some old experiences, whose outdated penalty costs revenue.
 */
const STRIDE = 20_251;
/** Noise is drawn once into a table, which each auction reads from a random offset. */
const NOISE_TABLE_SIZE = 16_384;
const AUCTIONS_PER_RUN = 16;
const MAX_RUNS = 64;

export interface Environment {
  replay: AuctionReplay;
  context: ActorContext;
  /** The auctions take these scenarios in turn. */
  rewards: RewardTerms[];
}

/** Each array is row-major. A state is a row of the feature table, and a reward difference is plus less minus. */
export type Experiences = Record<'states' | 'plusActions' | 'minusActions' | 'rewardDifferences', Float32Array>;

export interface ReplayBuffer {
  /** Adds about `count` experiences. `explorationNoise` is the standard deviation of the perturbations. */
  collect(actor: Weights<ActorLayer>, count: number, explorationNoise: number): void;
  sample(count: number): Experiences;
}

export function createReplayBuffer({ replay, context, rewards }: Environment, random: Random): ReplayBuffer {
  const { logs, starts } = replay;
  const { table } = context;
  const noiseTable = Float64Array.from({ length: NOISE_TABLE_SIZE }, randomNormal.source(random)());
  const randomIndex = (count: number): number => Math.floor(random() * count);
  const states = new Float32Array(bufferSize * table.width);
  const plusActions = new Float32Array(bufferSize * ACTION_SIZE);
  const minusActions = new Float32Array(bufferSize * ACTION_SIZE);
  const rewardDifferences = new Float32Array(bufferSize);
  let collected = 0;
  let requested = 0;

  const getTerms = (auction: number): RewardTerms => rewards[auction % rewards.length];
  const reward = (auction: number, winners: Placement[]): number =>
    computeReward(getTerms(auction), replay, auction, winners);

  /** Gives one ad another action, and returns its new rank score. */
  function rescore(auction: number, scores: AffineScores, index: number, logSlope: number, shift: number): number {
    applyAction(context, starts[auction] + index, logSlope, shift, scores, index);
    return rankScore(logs[auction], scores, index);
  }

  /** Only the leaders and the perturbed ad can win or set a price, so only they take part. */
  function rewardWith(auction: number, scores: AffineScores, leaders: number[], index: number): number {
    const isOutsider = !leaders.includes(index);
    if (isOutsider) leaders.push(index);
    const winners = clearAuction(logs[auction], scores, logs[auction].slots, leaders);
    if (isOutsider) leaders.pop();
    return reward(auction, winners);
  }

  function perturbEachAd(auction: number, actions: Float32Array, explorationNoise: number): void {
    const log = logs[auction];
    const scores = applyActions(context, starts[auction], log.candidates.length, actions);
    const { slopes, intercepts } = scores;
    const leaders = findContenders(log, scores);
    const winners = clearAuction(log, scores, log.slots, leaders);
    const unperturbed = reward(auction, winners);
    // An ad that stays below the runner-up in both directions changes nothing, so skipping it adds no bias.
    const runnerUpScore = winners[log.slots - 1]?.rivalScore ?? 0;
    let noiseIndex = randomIndex(NOISE_TABLE_SIZE);
    for (let index = 0; index < slopes.length; index++) {
      const slope = slopes[index];
      const intercept = intercepts[index];
      const logSlope = actions[ACTION_SIZE * index];
      const shift = actions[ACTION_SIZE * index + 1];
      const slopeNoise = explorationNoise * noiseTable[noiseIndex++ % NOISE_TABLE_SIZE];
      const shiftNoise = explorationNoise * noiseTable[noiseIndex++ % NOISE_TABLE_SIZE];
      const mattered = rankScore(log, scores, index) >= runnerUpScore;
      const plusMatters = rescore(auction, scores, index, logSlope + slopeNoise, shift + shiftNoise) >= runnerUpScore;
      const plusReward = plusMatters || mattered ? rewardWith(auction, scores, leaders, index) : unperturbed;
      const minusMatters = rescore(auction, scores, index, logSlope - slopeNoise, shift - shiftNoise) >= runnerUpScore;
      if (plusMatters || minusMatters) {
        const minusReward = minusMatters || mattered ? rewardWith(auction, scores, leaders, index) : unperturbed;
        const position = collected < bufferSize ? collected : ((collected % bufferSize) * STRIDE) % bufferSize;
        collected++;
        rewardDifferences[position] = plusReward - minusReward;
        plusActions[ACTION_SIZE * position] = logSlope + slopeNoise;
        plusActions[ACTION_SIZE * position + 1] = shift + shiftNoise;
        minusActions[ACTION_SIZE * position] = logSlope - slopeNoise;
        minusActions[ACTION_SIZE * position + 1] = shift - shiftNoise;
        states.set(sliceRows(table, starts[auction] + index, 1), table.width * position);
      }
      slopes[index] = slope;
      intercepts[index] = intercept;
    }
  }

  return {
    collect(actor, count, explorationNoise) {
      requested += count;
      for (let run = 0; run < MAX_RUNS && collected < requested; run++) {
        const first = AUCTIONS_PER_RUN * randomIndex(logs.length / AUCTIONS_PER_RUN);
        const end = Math.min(first + AUCTIONS_PER_RUN, logs.length);
        const actions = computeActions(actor, table, starts[first], (starts[end] ?? table.ads.length) - starts[first]);
        for (let auction = first; auction < end; auction++) {
          const { scenario, multipliers } = getTerms(auction);
          withBids({ replay, bidders: scenario.bidders }, auction, multipliers, () =>
            perturbEachAd(auction, actions.subarray(ACTION_SIZE * (starts[auction] - starts[first])), explorationNoise),
          );
        }
      }
    },
    sample(count) {
      const first = Math.max(0, randomIndex(Math.min(collected, bufferSize) - count + 1));
      const slice = (all: Float32Array, width: number) => all.subarray(width * first, width * (first + count));
      return {
        states: slice(states, table.width),
        plusActions: slice(plusActions, ACTION_SIZE),
        minusActions: slice(minusActions, ACTION_SIZE),
        rewardDifferences: slice(rewardDifferences, 1),
      };
    },
  };
}
