/**
 * The learned mechanism. Its actor reshapes a plain starting point: the corrected click rate, times the bid plus what
 * else the click is worth. In the exact form the actor never sees the bid, and the score is `slope · (bid + offset)`.
 * In the paper's form it does, and the score is `bid · π(bid, x)`.
 */

import { randomNormal } from 'd3-random';
import { checkFormat } from '../formats.ts';
import { fused } from '../nn/fused.ts';
import { download, scratch } from '../nn/memory.ts';
import type { Bags, Ops } from '../nn/ops.ts';
import { load, type SavedWeights, type Weights } from '../nn/weights.ts';
import { clamp, indices, sum, zeros } from '../numbers.ts';
import { seeded } from '../random.ts';
import type { Auction } from './features.ts';
import { emptyLines, type Lines, type Mechanism } from './mechanism.ts';
import { clickWorth } from './replay.ts';
import { predict, type Response } from './response.ts';
import type { Form, Metrics } from './settings.ts';
import { encoder, FIRST_FEATURE, type Table } from './table.ts';

export type Layer = 'state' | 'hidden' | 'out';

/** All that the actor's inputs and the starting point are made from. */
export interface Basis {
  form: Form;
  response: Response;
  /** What one unit of each metric is worth, in money. */
  worth: Metrics;
}

/** Plain JSON. */
export interface LearnedModel extends Basis {
  format: number;
  actor: SavedWeights<Layer>;
  /** From 0, which is GSP, to 1, which is all that was learned. Below 1 only to hold the tolerance. */
  strength: number;
}

/** What is known of each ad before the actor runs. The bonus is what a click is worth besides its price. */
export interface Situation {
  basis: Basis;
  table: Table;
  click: number[];
  usualBid: number[];
  bonus: number[];
  /** The logs of the factors in `click` and in `usualBid`. */
  clickFactor: number[];
  bidFactor: number[];
}

/** A tilt and a shift. The paper's form uses only the tilt. */
export const ACTIONS = 2;
const ACTION_LIMIT = 4;
const DERIVED_INPUTS = 5;
const EXPLORATION_NOISE = 0.2;

export function situationOf(basis: Basis, table: Table): Situation {
  const { response, worth } = basis;
  const bonus = zeros(table.ads.length);
  const cart = worth.acr ? predict(response, 'cart', table) : bonus;
  const conversion = worth.cvr || worth.gpm ? predict(response, 'conversion', table) : bonus;
  const sale = worth.gpm ? predict(response, 'sale', table) : bonus;
  for (let row = 0; row < bonus.length; row++) bonus[row] = clickWorth(worth, cart[row], conversion[row], sale[row]);
  const [clickFactor, bidFactor] = [zeros(bonus.length), zeros(bonus.length)];
  const [click, usualBid] = [
    predict(response, 'click', table, clickFactor),
    predict(response, 'bid', table, bidFactor),
  ];
  return { basis, table, click, usualBid, bonus, clickFactor, bidFactor };
}

export const inputCount = ({ sizes }: Table): number => DERIVED_INPUTS + sum(sizes.slice(FIRST_FEATURE));

let reused = new Float32Array(0);

/**
 * The networks' input for these rows, as an id and a value for each feature. `raise` is added to the log of the bid.
 * It is valid until the next call: a new buffer each time made garbage collection a fifth of training.
 */
export function statesOf(situation: Situation, rows: ArrayLike<number>, raise: number = 0): Bags {
  const { basis, usualBid, bonus, clickFactor, bidFactor } = situation;
  const { ads, sizes, levels, values } = situation.table;
  const [columns, isPaper] = [sizes.length, basis.form === 'paper'];
  const width = 2 * (DERIVED_INPUTS + columns - FIRST_FEATURE);
  if (reused.length < width * rows.length) reused = new Float32Array(2 * width * rows.length);
  const starts = new Int32Array(rows.length + 1);
  const entries = reused.subarray(0, width * rows.length);
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at];
    let entry = width * at;
    // A bias, the correction of the click rate, the usual bid, the bonus's share, and for the paper's form the bid.
    entries[entry++] = 0;
    entries[entry++] = 1;
    entries[entry++] = 1;
    entries[entry++] = 3 * clickFactor[row];
    entries[entry++] = 2;
    entries[entry++] = bidFactor[row];
    entries[entry++] = 3;
    entries[entry++] = (4 * bonus[row]) / (usualBid[row] + bonus[row]);
    entries[entry++] = 4;
    entries[entry++] = isPaper ? Math.log(ads[row].bid / usualBid[row] + 1e-3) + raise : 0;
    for (let column = FIRST_FEATURE, id = DERIVED_INPUTS; column < columns; id += sizes[column++]) {
      entries[entry++] = id + levels[row * columns + column];
      entries[entry++] = values[row * columns + column];
    }
    starts[at + 1] = entry >> 1;
  }
  return { starts, entries };
}

/** [ad, ACTIONS] */
export function actor<Matrix>(ops: Ops<Matrix>, weights: Record<Layer, Matrix>, states: Bags): Matrix {
  const first = ops.activate(ops.embed(weights.state, states), 'relu');
  return ops.dense(ops.activate(ops.dense(first, weights.hidden), 'relu'), weights.out);
}

export const act = (weights: Weights<Layer>, situation: Situation, rows: ArrayLike<number>): Float32Array =>
  scratch(() => download(actor(fused, weights, statesOf(situation, rows))));

/**
 * Writes the line that an action gives one ad. The tilt turns it about the ad's usual bid, and the shift raises it.
 * Turning it about zero would tie the two together, and learning then ends 1 to 2% short.
 */
export function drawLine(
  { basis, click, usualBid, bonus }: Situation,
  row: number,
  tilt: number,
  shift: number,
  { slopes, intercepts }: Lines,
  index: number,
): void {
  const slope = click[row] * Math.exp(clamp(tilt, ACTION_LIMIT));
  const usualScore = click[row] * (bonus[row] + usualBid[row] * (1 + clamp(shift, ACTION_LIMIT)));
  if (basis.form === 'paper') {
    slopes[index] = slope * (1 + bonus[row] / usualBid[row]);
  } else {
    slopes[index] = slope;
    intercepts[index] = usualScore - slope * usualBid[row];
  }
}

/** The lines, moved part of the way back to GSP's. */
export function weakened({ candidates }: Auction, lines: Lines, strength: number): Lines {
  if (strength === 1) return lines;
  return {
    slopes: lines.slopes.map((slope, index) => strength * slope + (1 - strength) * candidates[index].pctr),
    intercepts: lines.intercepts.map((intercept) => strength * intercept),
  };
}

/** The lines of the `count` ads from row `start` on, under their actions. */
export function linesOf(situation: Situation, start: number, count: number, actions: Float32Array): Lines {
  const lines = emptyLines(count);
  for (let index = 0; index < count; index++) {
    drawLine(situation, start + index, actions[ACTIONS * index], actions[ACTIONS * index + 1], lines, index);
  }
  return lines;
}

export interface LearnedMechanism extends Mechanism {
  /** With `exploration`, a seed, each action gets noise. No bid moves it, so the prices stay exact. */
  lines(auction: Auction, exploration?: number): Lines;
}

export function learned(model: LearnedModel, id?: string): LearnedMechanism {
  checkFormat('mechanism', model.format);
  const [encode, weights] = [encoder(model.response.features), load(model.actor)];
  return {
    name: 'learned',
    model: id,
    lines(auction, exploration) {
      const count = auction.candidates.length;
      if (count === 0) return emptyLines(0);
      const situation = situationOf(model, encode([auction]));
      let actions = act(weights, situation, indices(count));
      if (exploration !== undefined) {
        const noise = randomNormal.source(seeded(exploration))(0, EXPLORATION_NOISE);
        actions = actions.map((action) => action + noise());
      }
      return weakened(auction, linesOf(situation, 0, count, actions), model.strength);
    },
  };
}
