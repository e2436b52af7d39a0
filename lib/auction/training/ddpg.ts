/**
 * DDPG with no transitions, on replayed auctions. One ad's action is nudged both ways, and the critic learns the
 * difference that makes to the whole auction's reward, which leaves out all the noise that the two outcomes share.
 */

import type { Random } from '../../base/random.ts';
import { adam } from '../../nn/adam.ts';
import type { Ops } from '../../nn/ops.ts';
import type { Loss } from '../../nn/runtime.ts';
import { denseWeights, randomMatrix, type Weights } from '../../nn/weights.ts';
import { ACTIONS, actor, type Layer, type Situation, statesOf } from '../mechanism/deep-gsp.ts';
import { type Experiences, explorer, type Market } from './explore.ts';

const WIDTH = 32;
const [BATCH, FRESH_EACH_STEP] = [512, 256];
const [CRITIC_RATE, ACTOR_RATE, DECAY] = [3e-3, 1e-3, { state: 0.5 }];
const [FIRST_NOISE, LAST_NOISE] = [0.4, 0.2];
/** Pins the overall scale of the slopes, which no reward does, and keeps rare states near the starting point. */
const PULL = 0.001;
const [MONOTONICITY_WEIGHT, BID_STEP] = [20, 0.1];

/** Q(s, a), [ad, 1]. `state` is the embedded state, which both sides of a nudge share. */
function critic<Matrix>(ops: Ops<Matrix>, weights: Record<Layer | 'action', Matrix>, state: Matrix, action: Matrix) {
  const first = ops.activate(ops.add(state, ops.dense(action, weights.action)), 'tanh');
  return ops.dense(ops.activate(ops.dense(first, weights.hidden), 'tanh'), weights.out);
}

const meanSquare = <Matrix>(ops: Ops<Matrix>, x: Matrix): Matrix => ops.mean(ops.multiply(x, x));

function criticLoss({ table }: Situation, { states, ups, downs, gains }: Experiences): Loss<Layer | 'action'> {
  return (ops, weights) => {
    const state = ops.embed(weights.state, statesOf(table, states));
    const [up, down] = [ups, downs].map((actions) => critic(ops, weights, state, ops.input(actions, ACTIONS)));
    return meanSquare(ops, ops.add(ops.add(up, down, -1), ops.input(gains, 1), -1));
  };
}

function actorLoss(
  { table, basis }: Situation,
  rows: Float32Array,
  criticWeights: Weights<Layer | 'action'>,
): Loss<Layer> {
  return (ops, weights, frozen) => {
    const [states, judge] = [statesOf(table, rows), frozen(criticWeights)];
    const actions = actor(ops, weights, states);
    const value = ops.mean(critic(ops, judge, ops.embed(judge.state, states), actions));
    const loss = ops.add(ops.add(ops.input(Float32Array.of(0), 1), value, -1), meanSquare(ops, actions), PULL);
    if (basis.form === 'exact') return loss;
    // The paper's penalty on a score that falls as the bid rises: log π may fall no faster than log bid rises.
    const raised = rows.map((value, at) => ((at + 1) % table.width === 0 ? value + BID_STEP : value));
    const fall = ops.slice(ops.add(actions, actor(ops, weights, statesOf(table, raised)), -1), 0, 1);
    const excess = ops.add(fall, ops.input(Float32Array.of(BID_STEP), 1), -1);
    return ops.add(loss, ops.mean(ops.activate(excess, 'relu')), MONOTONICITY_WEIGHT);
  };
}

/** Yields the actor before the first step and after each one. The reward may change in between. */
export function* trainActor(
  market: Market,
  steps: number,
  random: Random,
): Generator<{ step: number; actor: Weights<Layer> }> {
  const { situation } = market;
  const network = (outputs: number): Weights<Layer> => ({
    state: randomMatrix(random, situation.table.inputs, WIDTH, 0.1),
    hidden: denseWeights(random, WIDTH, WIDTH),
    out: denseWeights(random, WIDTH, outputs, 0.01),
  });
  const actorWeights = network(ACTIONS);
  const criticWeights = { ...network(1), action: denseWeights(random, ACTIONS, WIDTH, 2) };
  const [stepActor, stepCritic] = [adam(actorWeights, DECAY), adam(criticWeights, DECAY)];
  const { gather, sample } = explorer(market, random);

  yield { step: 0, actor: actorWeights };
  for (let step = 0; step < steps; step++) {
    const left = 1 - step / steps;
    gather(actorWeights, FRESH_EACH_STEP, LAST_NOISE + (FIRST_NOISE - LAST_NOISE) * left);
    const batch = sample(BATCH);
    stepCritic(criticLoss(situation, batch), CRITIC_RATE * (0.1 + 0.9 * left));
    // The actor waits for a critic that is worth following, and then moves half as often.
    if (left < 0.95 && step % 2 === 0) stepActor(actorLoss(situation, batch.states, criticWeights), ACTOR_RATE * left);
    yield { step: step + 1, actor: actorWeights };
  }
}
