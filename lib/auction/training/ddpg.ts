/**
 * Trains the actor by DDPG on replayed auctions. Each auction is an episode of one step, so there is no discounting and
 * no target network. One ad's action is perturbed in both directions (antithetic sampling), and the critic learns the
 * resulting difference in the whole auction's reward, which cancels the noise that the two outcomes share.
 */

import type { Random } from '../../base/random.ts';
import { adam } from '../../nn/adam.ts';
import type { Ops } from '../../nn/ops.ts';
import type { Loss } from '../../nn/runtime.ts';
import { denseWeights, randomMatrix, type Weights } from '../../nn/weights.ts';
import { ACTION_SIZE, type ActorContext, type ActorLayer, actor, toStateBags } from '../mechanism/deep-gsp.ts';
import { DDPG } from './hyperparameters.ts';
import { createReplayBuffer, type Environment, type Experiences } from './replay-buffer.ts';

type CriticLayer = ActorLayer | 'action';

/** The value network Q(s, a), with the shape [ad, 1]. `state` is already embedded, since both perturbations share it. */
function critic<Matrix>(ops: Ops<Matrix>, weights: Record<CriticLayer, Matrix>, state: Matrix, action: Matrix) {
  const first = ops.activate(ops.add(state, ops.dense(action, weights.action)), 'tanh');
  return ops.dense(ops.activate(ops.dense(first, weights.hidden), 'tanh'), weights.out);
}

const meanSquare = <Matrix>(ops: Ops<Matrix>, x: Matrix): Matrix => ops.mean(ops.multiply(x, x));
const subtract = <Matrix>(ops: Ops<Matrix>, x: Matrix, y: Matrix): Matrix => ops.add(x, y, -1);

function criticLoss({ table }: ActorContext, batch: Experiences): Loss<CriticLayer> {
  return (ops, weights) => {
    const state = ops.embed(weights.state, toStateBags(table, batch.states));
    const plus = critic(ops, weights, state, ops.input(batch.plusActions, ACTION_SIZE));
    const minus = critic(ops, weights, state, ops.input(batch.minusActions, ACTION_SIZE));
    return meanSquare(ops, subtract(ops, subtract(ops, plus, minus), ops.input(batch.rewardDifferences, 1)));
  };
}

function actorLoss(
  { table, base }: ActorContext,
  rows: Float32Array,
  criticWeights: Weights<CriticLayer>,
): Loss<ActorLayer> {
  return (ops, weights, frozen) => {
    const states = toStateBags(table, rows);
    const frozenCritic = frozen(criticWeights);
    const actions = actor(ops, weights, states);
    const value = ops.mean(critic(ops, frozenCritic, ops.embed(frozenCritic.state, states), actions));
    const negatedValue = subtract(ops, ops.input(Float32Array.of(0), 1), value);
    const loss = ops.add(negatedValue, meanSquare(ops, actions), DDPG.actionPenalty);
    if (base.form === 'exact') return loss;

    // The paper's monotonicity penalty: log π may fall no faster than log bid rises. Log bid is the last value in a row.
    const higherBids = rows.map((cell, index) => ((index + 1) % table.width === 0 ? cell + DDPG.logBidStep : cell));
    const fall = ops.slice(subtract(ops, actions, actor(ops, weights, toStateBags(table, higherBids))), 0, 1);
    const violation = subtract(ops, fall, ops.input(Float32Array.of(DDPG.logBidStep), 1));
    return ops.add(loss, ops.mean(ops.activate(violation, 'relu')), DDPG.monotonicityPenalty);
  };
}

/** Yields the actor before the first step and after each one. The caller may change the reward in between. */
export function* trainActor(
  environment: Environment,
  steps: number,
  random: Random,
): Generator<{ step: number; actor: Weights<ActorLayer> }> {
  const { context } = environment;
  const { hiddenUnits, initScale, explorationNoise, criticFinalRateShare } = DDPG;
  const initNetwork = (outputs: number): Weights<ActorLayer> => ({
    state: randomMatrix(random, context.table.inputs, hiddenUnits, initScale.state),
    hidden: denseWeights(random, hiddenUnits, hiddenUnits),
    out: denseWeights(random, hiddenUnits, outputs, initScale.out),
  });
  const actorWeights = initNetwork(ACTION_SIZE);
  const criticWeights = { ...initNetwork(1), action: denseWeights(random, ACTION_SIZE, hiddenUnits, initScale.action) };
  const updateActor = adam(actorWeights, DDPG.weightDecay);
  const updateCritic = adam(criticWeights, DDPG.weightDecay);
  const buffer = createReplayBuffer(environment, random);

  yield { step: 0, actor: actorWeights };
  for (let step = 0; step < steps; step++) {
    const remaining = 1 - step / steps;
    const noise = explorationNoise.final + (explorationNoise.initial - explorationNoise.final) * remaining;
    buffer.collect(actorWeights, DDPG.experiencesPerStep, noise);
    const batch = buffer.sample(DDPG.batchSize);
    const criticRate = DDPG.criticLearningRate * (criticFinalRateShare + (1 - criticFinalRateShare) * remaining);
    updateCritic(criticLoss(context, batch), criticRate);
    if (remaining < 1 - DDPG.criticWarmupShare && step % DDPG.policyDelay === 0) {
      updateActor(actorLoss(context, batch.states, criticWeights), DDPG.actorLearningRate * remaining);
    }
    yield { step: step + 1, actor: actorWeights };
  }
}
