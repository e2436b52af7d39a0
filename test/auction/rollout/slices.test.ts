import { expect, test } from 'vitest';
import { appendAuctionLogs, appendFeedback } from '../../../lib/auction/logs/store.ts';
import { loadAuctionGroups } from '../../../lib/auction/rollout/store.ts';
import { temporaryContext } from '../../support/context.ts';

const context = temporaryContext();
const at = (seconds) => new Date(Date.UTC(2026, 2, 2) + 1000 * seconds).toISOString();

test('a period that is read in slices gives the mean and variance of the whole, with each auction once', async () => {
  const logs = [1, 2, 3, 4, 5, 6].map((cpc) => ({
    id: `r${cpc}`,
    time: at(30 * cpc),
    slots: 1,
    candidates: [{ unit_id: 'a', bid: 9, pctr: 0.5 }],
    shown: [{ unit_id: 'a', slot: 1, cpc }],
    served: { mechanism: 'gsp', test: 1 },
  }));
  await appendAuctionLogs(context.store, logs);
  await appendFeedback(
    context.store,
    logs.map(({ id }) => ({ auction_id: id, unit_id: 'a', clicked: true })),
  );
  const period = { first: at(0), last: at(180), firstTest: 1, lastTest: 1 };
  for (const auctionsPerSlice of [3, 3, 100]) {
    // These are the mean and the variance of a die.
    expect(await loadAuctionGroups(context.store, period, 'arm', auctionsPerSlice)).toMatchObject([
      { auctions: 6, means: { rpm: expect.closeTo(3.5) }, variances: { rpm: expect.closeTo(35 / 12) } },
    ]);
  }
});
