/**
 * The learned mechanism. Its actor reshapes a plain starting point: the corrected click rate, times the bid plus what
 * else the click is worth. In the exact form the actor never sees the bid, and the score is `slope · (bid + offset)`.
 * In the paper's form it does, and the score is `bid · π(bid, x)`.
 */

import { randomNormal } from 'd3-random';
import { clamp, zeros } from '../../base/numbers.ts';
import { seeded } from '../../base/random.ts';
import { checkFormat } from '../../base/stored-formats.ts';
import { fused } from '../../nn/fused.ts';
import { download, scratch } from '../../nn/memory.ts';
import type { Bags, Ops } from '../../nn/ops.ts';
import { load, type SavedWeights, type Weights } from '../../nn/weights.ts';
import { clickWorth } from '../training/replay.ts';
import type { Form, Metrics } from '../training/settings.ts';
import { cellAt, encoder, rowsFrom, type Table } from './feature-table.ts';
import type { Auction } from './features.ts';
import { emptyLines, type Lines, type Mechanism } from './mechanism.ts';
import { predict, type Response } from './response.ts';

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
}

/** A tilt and a shift. The paper's form uses only the tilt. */
export const ACTIONS = 2;
const ACTION_LIMIT = 4;
const EXPLORATION_NOISE = 0.2;

/** It also writes the table's derived inputs. */
export function situationOf(basis: Basis, table: Table): Situation {
  const { response, worth } = basis;
  const bonus = zeros(table.ads.length);
  const cart = worth.acr ? predict(response, 'cart', table) : bonus;
  const conversion = worth.cvr || worth.gpm ? predict(response, 'conversion', table) : bonus;
  const sale = worth.gpm ? predict(response, 'sale', table) : bonus;
  for (let row = 0; row < bonus.length; row++) bonus[row] = clickWorth(worth, cart[row], conversion[row], sale[row]);
  const [clickFactor, bidFactor] = [zeros(bonus.length), zeros(bonus.length)];
  const click = predict(response, 'click', table, clickFactor);
  const usualBid = predict(response, 'bid', table, bidFactor);
  const { ads, cells, sizes } = table;
  for (let row = 0; row < ads.length; row++) {
    // The correction of the click rate, the usual bid, the bonus's share, and last, for the paper's form, the bid.
    const value = cellAt(table, row, sizes.length) + 1;
    cells[value] = 3 * clickFactor[row];
    cells[value + 2] = bidFactor[row];
    cells[value + 4] = (4 * bonus[row]) / (usualBid[row] + bonus[row]);
    cells[value + 6] = basis.form === 'paper' ? Math.log(ads[row].bid / usualBid[row] + 1e-3) : 0;
  }
  return { basis, table, click, usualBid, bonus };
}

/** The networks' input, from whole rows of a table. */
export function statesOf({ width }: Table, entries: Float32Array): Bags {
  const starts = new Int32Array(entries.length / width + 1);
  for (let row = 0; row < starts.length; row++) starts[row] = row * (width >> 1);
  return { starts, entries };
}

/** [ad, ACTIONS] */
export function actor<Matrix>(ops: Ops<Matrix>, weights: Record<Layer, Matrix>, states: Bags): Matrix {
  const first = ops.activate(ops.embed(weights.state, states), 'relu');
  return ops.dense(ops.activate(ops.dense(first, weights.hidden), 'relu'), weights.out);
}

/** The actions of the `count` ads from row `start` on. */
export const act = (weights: Weights<Layer>, table: Table, start: number, count: number): Float32Array =>
  scratch(() => download(actor(fused, weights, statesOf(table, rowsFrom(table, start, count)))));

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
      let actions = act(weights, situation.table, 0, count);
      if (exploration !== undefined) {
        const noise = randomNormal.source(seeded(exploration))(0, EXPLORATION_NOISE);
        actions = actions.map((action) => action + noise());
      }
      return weakened(auction, linesOf(situation, 0, count, actions), model.strength);
    },
  };
}
