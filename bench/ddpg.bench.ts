/** Times the auction's DDPG beside PyTorch, with the same replay, networks and steps, on one thread. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildActorContext, deepGsp } from '../lib/auction/mechanism/deep-gsp.ts';
import { fitResponseModel } from '../lib/auction/mechanism/response-model.ts';
import { valueOfClick } from '../lib/auction/metrics.ts';
import { trainActor } from '../lib/auction/training/ddpg.ts';
import { computeRatios, createScenarios, settleMechanism } from '../lib/auction/training/equilibrium.ts';
import { computeObjective } from '../lib/auction/training/objective.ts';
import { createRewardTerms } from '../lib/auction/training/reward.ts';
import { parseWeights } from '../lib/auction/training/settings.ts';
import { buildMechanismBase, buildTrainingSet } from '../lib/auction/training/train-mechanism.ts';
import { indices } from '../lib/base/numbers.ts';
import { seededRandom } from '../lib/base/random.ts';
import { saveWeights } from '../lib/nn/weights.ts';
import { createBiasedMarket } from '../lib/simulator/auctions/biased-market.ts';
import { simulateAuctionLogs } from '../lib/simulator/auctions/market.ts';
import { assertSame, compare, measureInterleaved, type Row } from './harness.ts';
import { startPeer } from './python.ts';

const STEPS = 2000;

export default async function (folder: string): Promise<Row[]> {
  const logs = [...simulateAuctionLogs(createBiasedMarket(1), 32_000)];
  const weights = parseWeights('rpm=1,gpm=1');
  const response = fitResponseModel(logs, logs);
  const trainingSet = buildTrainingSet(logs, response, STEPS);
  const { replay } = trainingSet;
  // The bidders are all manual and there is no tolerance, so the reward is the objective alone, as it is for the peer.
  const [scenario] = createScenarios(replay);
  const terms = createRewardTerms(scenario, weights);
  const { metricValues } = terms;
  const base = buildMechanismBase(trainingSet, weights, 'exact');
  const actorContext = buildActorContext(base, trainingSet.table);

  const { click, cart, conversion, sale } = replay.rates;
  const adFeatures = actorContext.table.ads.flatMap(({ bid, budget_left }, row) => [
    ...[
      actorContext.clickRate[row],
      actorContext.usualBid[row],
      actorContext.clickValue[row],
      bid,
      Number(budget_left !== 0),
    ],
    ...[click[row], valueOfClick(metricValues, cart[row], conversion[row], sale[row])],
  ]);
  writeFileSync(join(folder, 'facts'), Float32Array.from(adFeatures));
  writeFileSync(join(folder, 'states'), actorContext.table.cells);
  const peerInput = {
    folder,
    ads: logs[0].candidates.length,
    inputs: actorContext.table.inputs,
    slot_weights: indices(logs[0].slots).map((slot) => replay.slotWeight(logs[0], slot)),
    revenue_worth: metricValues.rpm,
    steps: STEPS,
  };

  using peer = startPeer('ddpg.py', { packages: ['torch', 'numpy'] });
  const objectives = { ours: 0, peer: 0 };
  function ours(): number {
    const start = performance.now();
    const [{ actor }] = [...trainActor({ replay, context: actorContext, rewards: [terms] }, STEPS, seededRandom(1))];
    const seconds = (performance.now() - start) / 1000;
    const mechanism = deepGsp({ format: 1, ...base, actor: saveWeights(actor), strength: 1 });
    objectives.ours = computeObjective(weights, computeRatios(scenario, settleMechanism(scenario, mechanism)));
    return seconds;
  }
  async function PyTorch(): Promise<number> {
    const [seconds, objective] = await peer.call<number[]>('train', peerInput);
    objectives.peer = objective;
    return seconds;
  }
  const figures = await measureInterleaved({ ours, PyTorch }, { rounds: 3, warmUps: 0 });
  assertSame('objectives', [objectives.ours], [objectives.peer], 0.01);
  return compare({ name: 'DDPG, to the same objective', unit: 's', better: 'lower' }, figures);
}
