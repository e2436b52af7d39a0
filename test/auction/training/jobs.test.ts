import { expect, test } from 'vitest';
import { appendAuctionLogs } from '../../../lib/auction/logs/store.ts';
import { retrainAuction } from '../../../lib/auction/training/jobs.ts';
import { DEFAULT_AUCTION_SETTINGS, parseWeights } from '../../../lib/auction/training/settings.ts';
import { auctionState } from '../../../lib/auction/training/store.ts';
import { listCards } from '../../../lib/registry/store.ts';
import { simulateAuctionLogs } from '../../../lib/simulator/auctions/market.ts';
import { myersonMarket } from '../../../lib/simulator/auctions/myerson-market.ts';
import { temporaryContext } from '../../support/context.ts';

const context = temporaryContext();

test('scheduled training gives way to an objective that an operator sets while it runs', async () => {
  const { store } = context;
  const saved = auctionState('settings');
  const old = { ...DEFAULT_AUCTION_SETTINGS, steps: 100 };
  const operators = { ...old, weights: parseWeights('rpm=1,ctr=1'), protect: [] };
  await appendAuctionLogs(store, [...simulateAuctionLogs(myersonMarket, 1500)]);
  await saved.put(store, old);

  // Training waits for its inputs after it has read its settings, which is when the operator's arrive here.
  await retrainAuction({ ...context, caughtUp: () => saved.put(store, operators) });
  expect(await saved.read(store)).toEqual(operators);
  expect(await listCards(store)).toEqual([]);
  expect((await retrainAuction(context))?.settings).toEqual(operators);
});
