/**
 * DDPG with no transitions, on replayed auctions. One ad's action is nudged both ways, and the critic learns the
 * difference that makes to the whole auction's reward, which leaves out all the noise that the two outcomes share.
 */
import { randomNormal } from 'd3-random';
import { adam } from '../nn/adam.ts';
import type { Ops } from '../nn/ops.ts';
import type { Loss } from '../nn/runtime.ts';
import { denseWeights, randomMatrix, type Weights } from '../nn/weights.ts';
import { indices } from '../numbers.ts';
import type { Random } from '../random.ts';
import { ACTIONS, act, actor, drawLine, inputCount, type Layer, linesOf, type Situation, statesOf } from './learned.ts';
import { clear, type Placement } from './mechanism.ts';
import { type Replay, rowsOf } from './replay.ts';

const WIDTH = 32;
const BATCH = 512;
const [FRESH_EACH_STEP, AUCTIONS_A_ROUND, MOST_ROUNDS] = [256, 16, 64];
const BUFFER = 32_768;
const [CRITIC_RATE, ACTOR_RATE, DECAY] = [3e-3, 1e-3, { state: 0.5 }];
const [FIRST_NOISE, LAST_NOISE] = [0.4, 0.2];
/** Pins the overall scale of the slopes, which no reward does, and keeps rare states near the starting point. */
const PULL = 0.001;
const [MONOTONICITY_WEIGHT, BID_STEP] = [20, 0.1];

interface Experience {
  row: number;
  up: number[];
  down: number[];
  /** The reward under `up`, less that under `down`. */
  gain: number;
}

/** Q(s, a), [ad, 1]. `state` is the embedded state, which both sides of a nudge share. */
function critic<Matrix>(ops: Ops<Matrix>, weights: Record<Layer | 'action', Matrix>, state: Matrix, action: Matrix) {
  const first = ops.activate(ops.add(state, ops.dense(action, weights.action)), 'tanh');
  return ops.dense(ops.activate(ops.dense(first, weights.hidden), 'tanh'), weights.out);
}

const meanSquare = <Matrix>(ops: Ops<Matrix>, x: Matrix): Matrix => ops.mean(ops.multiply(x, x));

function criticLoss(situation: Situation, batch: Experience[]): Loss<Layer | 'action'> {
  const [ups, downs] = [new Float32Array(ACTIONS * batch.length), new Float32Array(ACTIONS * batch.length)];
  batch.forEach(({ up, down }, at) => {
    ups.set(up, ACTIONS * at);
    downs.set(down, ACTIONS * at);
  });
  const rows = batch.map(({ row }) => row);
  const gains = new Float32Array(batch.map(({ gain }) => gain));
  return (ops, weights) => {
    const state = ops.embed(weights.state, statesOf(situation, rows));
    const [up, down] = [ups, downs].map((actions) => critic(ops, weights, state, ops.input(actions, ACTIONS)));
    return meanSquare(ops, ops.add(ops.add(up, down, -1), ops.input(gains, 1), -1));
  };
}

function actorLoss(situation: Situation, rows: number[], criticWeights: Weights<Layer | 'action'>): Loss<Layer> {
  return (ops, weights, frozen) => {
    const [states, judge] = [statesOf(situation, rows), frozen(criticWeights)];
    const actions = actor(ops, weights, states);
    const value = ops.mean(critic(ops, judge, ops.embed(judge.state, states), actions));
    const loss = ops.add(ops.add(ops.input(Float32Array.of(0), 1), value, -1), meanSquare(ops, actions), PULL);
    if (situation.basis.form === 'exact') return loss;
    // The paper's penalty on a score that falls as the bid rises: log π may fall no faster than log bid rises.
    const fall = ops.slice(ops.add(actions, actor(ops, weights, statesOf(situation, rows, BID_STEP)), -1), 0, 1);
    const excess = ops.add(fall, ops.input(new Float32Array(rows.length).fill(BID_STEP), 1), -1);
    return ops.add(loss, ops.mean(ops.activate(excess, 'relu')), MONOTONICITY_WEIGHT);
  };
}

export interface Training {
  replay: Replay;
  situation: Situation;
  reward(auction: number, winners: Placement[]): number;
  steps: number;
  random: Random;
}

/** Runs one logged auction under the actor's `actions`, and nudges each ad in turn. */
function explore(
  { replay, situation, reward }: Training,
  auction: number,
  actions: Float32Array,
  noise: () => number,
): Experience[] {
  const [log, start] = [replay.logs[auction], replay.starts[auction]];
  const lines = linesOf(situation, start, log.candidates.length, actions);
  const draw = (index: number, tilt: number, shift: number): number => {
    const at = ACTIONS * index;
    drawLine(situation, start + index, actions[at] + tilt, actions[at + 1] + shift, lines, index);
    return lines.slopes[index] * log.candidates[index].bid + lines.intercepts[index];
  };

  // An ad that stays below the runner-up both ways changes nothing, so leaving it out biases nothing.
  const scoreThatMatters = clear(log, lines, log.slots + 1)[log.slots]?.score ?? 0;
  const experiences: Experience[] = [];
  for (let index = 0; index < log.candidates.length; index++) {
    const [tilt, shift] = [noise(), noise()];
    if (Math.max(draw(index, tilt, shift), draw(index, -tilt, -shift)) >= scoreThatMatters) {
      const down = reward(auction, clear(log, lines));
      draw(index, tilt, shift);
      const gain = reward(auction, clear(log, lines)) - down;
      const [first, second] = [actions[ACTIONS * index], actions[ACTIONS * index + 1]];
      experiences.push({
        row: start + index,
        up: [first + tilt, second + shift],
        down: [first - tilt, second - shift],
        gain,
      });
    }
    draw(index, 0, 0);
  }
  return experiences;
}

/** Yields the actor before the first step and after each one. The reward may change in between. */
export function* trainActor(training: Training): Generator<{ step: number; actor: Weights<Layer> }> {
  const { replay, situation, steps, random } = training;
  const network = (outputs: number): Weights<Layer> => ({
    state: randomMatrix(random, inputCount(situation.table), WIDTH, 0.1),
    hidden: denseWeights(random, WIDTH, WIDTH),
    out: denseWeights(random, WIDTH, outputs, 0.01),
  });
  const actorWeights = network(ACTIONS);
  const criticWeights = { ...network(1), action: denseWeights(random, ACTIONS, WIDTH, 2) };
  const [stepActor, stepCritic] = [adam(actorWeights, DECAY), adam(criticWeights, DECAY)];
  const normal = randomNormal.source(random)();
  const pick = (count: number): number => Math.floor(random() * count);

  const buffer: Experience[] = [];
  let gathered = 0;
  function gather(noise: () => number): void {
    const enough = gathered + FRESH_EACH_STEP;
    for (let round = 0; round < MOST_ROUNDS && gathered < enough; round++) {
      const auctions = indices(AUCTIONS_A_ROUND).map(() => pick(replay.logs.length));
      const rows = auctions.flatMap((auction) => rowsOf(replay, auction));
      let actions = act(actorWeights, situation, rows);
      for (const auction of auctions) {
        for (const experience of explore(training, auction, actions, noise)) buffer[gathered++ % BUFFER] = experience;
        actions = actions.subarray(ACTIONS * replay.logs[auction].candidates.length);
      }
    }
  }

  yield { step: 0, actor: actorWeights };
  for (let step = 0; step < steps; step++) {
    const left = 1 - step / steps;
    const spread = LAST_NOISE + (FIRST_NOISE - LAST_NOISE) * left;
    gather(() => spread * normal());

    const batch = indices(BATCH).map(() => buffer[pick(buffer.length)]);
    stepCritic(criticLoss(situation, batch), CRITIC_RATE * (0.1 + 0.9 * left));
    // The actor waits for a critic that is worth following, and then moves half as often.
    if (left < 0.95 && step % 2 === 0) {
      const rows = batch.map(({ row }) => row);
      stepActor(actorLoss(situation, rows, criticWeights), ACTOR_RATE * left);
    }
    yield { step: step + 1, actor: actorWeights };
  }
}
