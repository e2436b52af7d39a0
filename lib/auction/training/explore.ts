/**
 * DDPG's experience: logged auctions, cleared again with one ad's action nudged both ways. Reading memory at random
 * would take as long as the networks do, so auctions and batches are both taken in runs.
 */
import { randomNormal } from 'd3-random';
import type { Random } from '../../base/random.ts';
import type { Weights } from '../../nn/weights.ts';
import { ACTIONS, act, drawLine, type Layer, linesOf, type Situation } from '../mechanism/deep-gsp.ts';
import { rowsFrom } from '../mechanism/feature-table.ts';
import { clear, type Lines, type Placement } from '../mechanism/mechanism.ts';
import type { Replay } from './replay.ts';

const BUFFER = 32_768;
/**
 * A full buffer is overwritten in strides of its golden section, so any run of it samples all its ages evenly. Random
 * places would let old experiences linger, and their outdated penalty made the tolerance cost more revenue.
 */
const STRIDE = 20_251;
/** Noise is read from a list, at a random place for each auction. */
const NORMALS = 16_384;
const [AUCTIONS_A_RUN, MOST_RUNS] = [16, 64];

export interface Market {
  replay: Replay;
  situation: Situation;
  reward(auction: number, winners: Placement[]): number;
}

/** Row after row. A state is a row of the table, and a gain is the reward under `up` less that under `down`. */
export type Experiences = Record<'states' | 'ups' | 'downs' | 'gains', Float32Array>;

export interface Explorer {
  /** Adds about so many experiences to the buffer, with noise of this spread about the actor's actions. */
  gather(actor: Weights<Layer>, count: number, spread: number): void;
  sample(count: number): Experiences;
}

export function explorer({ replay, situation, reward }: Market, random: Random): Explorer {
  const [{ logs, starts }, { table }] = [replay, situation];
  const normals = Float64Array.from({ length: NORMALS }, randomNormal.source(random)());
  const pick = (count: number): number => Math.floor(random() * count);
  const widths = [table.width, ACTIONS, ACTIONS, 1];
  const [states, ups, downs, gains] = widths.map((width) => new Float32Array(BUFFER * width));
  let [gathered, wanted] = [0, 0];

  /** Redraws one ad's line, and gives its score. */
  function draw(auction: number, lines: Lines, index: number, tilt: number, shift: number): number {
    drawLine(situation, starts[auction] + index, tilt, shift, lines, index);
    return lines.slopes[index] * logs[auction].candidates[index].bid + lines.intercepts[index];
  }

  /** No ad but the leaders and the one that was nudged can win or set a price. */
  function rewardWith(auction: number, lines: Lines, leaders: number[], index: number): number {
    const isOutsider = !leaders.includes(index);
    if (isOutsider) leaders.push(index);
    const winners = clear(logs[auction], lines, logs[auction].slots, leaders);
    if (isOutsider) leaders.pop();
    return reward(auction, winners);
  }

  function nudgeEachAd(auction: number, actions: Float32Array, spread: number): void {
    const log = logs[auction];
    const lines = linesOf(situation, starts[auction], log.candidates.length, actions);
    const { slopes, intercepts } = lines;
    const ranking = clear(log, lines, log.slots + 2);
    const leaders = ranking.map(({ index }) => index);
    const usual = reward(auction, ranking.slice(0, log.slots));
    // An ad that stays below the runner-up both ways changes nothing, so leaving it out biases nothing.
    const scoreThatMatters = ranking[log.slots]?.score ?? 0;
    for (let index = 0, noise = pick(NORMALS); index < slopes.length; index++) {
      const slope = slopes[index];
      const intercept = intercepts[index];
      const tilt = actions[ACTIONS * index];
      const shift = actions[ACTIONS * index + 1];
      const turn = spread * normals[noise++ % NORMALS];
      const rise = spread * normals[noise++ % NORMALS];
      const mattered = slope * log.candidates[index].bid + intercept >= scoreThatMatters;
      const upMatters = draw(auction, lines, index, tilt + turn, shift + rise) >= scoreThatMatters;
      const up = upMatters || mattered ? rewardWith(auction, lines, leaders, index) : usual;
      const downMatters = draw(auction, lines, index, tilt - turn, shift - rise) >= scoreThatMatters;
      if (upMatters || downMatters) {
        const place = gathered < BUFFER ? gathered : ((gathered % BUFFER) * STRIDE) % BUFFER;
        gathered++;
        gains[place] = up - (downMatters || mattered ? rewardWith(auction, lines, leaders, index) : usual);
        ups[ACTIONS * place] = tilt + turn;
        ups[ACTIONS * place + 1] = shift + rise;
        downs[ACTIONS * place] = tilt - turn;
        downs[ACTIONS * place + 1] = shift - rise;
        states.set(rowsFrom(table, starts[auction] + index, 1), table.width * place);
      }
      slopes[index] = slope;
      intercepts[index] = intercept;
    }
  }

  return {
    gather(actor, count, spread) {
      wanted += count;
      for (let run = 0; run < MOST_RUNS && gathered < wanted; run++) {
        const first = AUCTIONS_A_RUN * pick(logs.length / AUCTIONS_A_RUN);
        const end = Math.min(first + AUCTIONS_A_RUN, logs.length);
        const actions = act(actor, table, starts[first], (starts[end] ?? table.ads.length) - starts[first]);
        for (let auction = first; auction < end; auction++) {
          nudgeEachAd(auction, actions.subarray(ACTIONS * (starts[auction] - starts[first])), spread);
        }
      }
    },
    sample(count) {
      const first = Math.max(0, pick(Math.min(gathered, BUFFER) - count + 1));
      const part = (all: Float32Array): Float32Array =>
        all.subarray((all.length / BUFFER) * first, (all.length / BUFFER) * (first + count));
      return { states: part(states), ups: part(ups), downs: part(downs), gains: part(gains) };
    },
  };
}
