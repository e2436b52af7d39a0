/** The auction's DDPG beside the same algorithm in PyTorch: the same replay, networks and steps, on one thread. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { learned, situationOf } from '../lib/auction/mechanism/deep-gsp.ts';
import { encoder } from '../lib/auction/mechanism/feature-table.ts';
import { fitResponse } from '../lib/auction/mechanism/response.ts';
import { trainActor } from '../lib/auction/training/ddpg.ts';
import { allocate, clickWorth, replayOf, rewarder, rewardsOf, worthOf } from '../lib/auction/training/replay.ts';
import { parseWeights } from '../lib/auction/training/settings.ts';
import { basisOf } from '../lib/auction/training/train-mechanism.ts';
import { indices, mean } from '../lib/base/numbers.ts';
import { seeded } from '../lib/base/random.ts';
import { save } from '../lib/nn/weights.ts';
import { auctionLogs, biasedMarket } from '../lib/simulator/auctions.ts';
import { assertSame, compare, interleaved, type Row } from './harness.ts';
import { startPeer } from './python.ts';

const STEPS = 2000;

export default async function (folder: string): Promise<Row[]> {
  const [logs, weights] = [[...auctionLogs(biasedMarket(1), 32_000)], parseWeights('rpm=1,gpm=1')];
  const response = fitResponse(logs, logs);
  const replay = replayOf(logs, response);
  const [basis, worth] = [basisOf(replay, response, weights, 'exact'), worthOf(replay, weights)];
  const situation = situationOf(basis, encoder(response.features)(logs));

  const { click, cart, conversion, sale } = replay.rates;
  const facts = situation.table.ads.flatMap(({ bid, budget_left }, row) => [
    ...[situation.click[row], situation.usualBid[row], situation.bonus[row], bid, Number(budget_left !== 0)],
    ...[click[row], clickWorth(worth, cart[row], conversion[row], sale[row])],
  ]);
  writeFileSync(join(folder, 'facts'), Float32Array.from(facts));
  writeFileSync(join(folder, 'states'), situation.table.cells);
  const given = {
    folder,
    ads: logs[0].candidates.length,
    inputs: situation.table.inputs,
    slot_weights: indices(logs[0].slots).map((place) => replay.slotWeight(logs[0], place)),
    revenue_worth: worth.rpm,
    steps: STEPS,
  };

  using peer = startPeer('ddpg.py', { packages: ['torch', 'numpy'] });
  const objectives = { ours: 0, peer: 0 };
  function ours(): number {
    const start = performance.now();
    const [{ actor }] = [...trainActor({ replay, situation, reward: rewarder(replay, worth) }, STEPS, seeded(1))];
    const seconds = (performance.now() - start) / 1000;
    const mechanism = learned({ format: 1, ...basis, actor: save(actor), strength: 1 });
    objectives.ours = mean(rewardsOf(replay, worth, allocate(replay, mechanism)));
    return seconds;
  }
  async function PyTorch(): Promise<number> {
    const [seconds, objective] = await peer.call<number[]>('train', given);
    objectives.peer = objective;
    return seconds;
  }
  const figures = await interleaved({ ours, PyTorch }, { rounds: 3, warmUps: 0 });
  assertSame('objectives', [objectives.ours], [objectives.peer], 0.01);
  return compare({ name: 'DDPG, to the same objective', unit: 's', better: 'lower' }, figures);
}
