import { expect, test } from 'vitest';
import { createScorer } from '../../../lib/calls/model/score.ts';
import { toFallSettings } from '../../../lib/calls/model/settings.ts';
import { callTasks } from '../../../lib/calls/tasks.ts';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';
import { splitLargeAdvertisers } from '../../../lib/churn/scoring/score-piece.ts';
import { churnTasks } from '../../../lib/churn/tasks.ts';
import { listShards, readShard } from '../../../lib/churn/windows/store.ts';
import { temporaryContext } from '../../support/context.ts';
import { importReports, marketOn, START, span } from '../../support/records.ts';

const context = temporaryContext();

test("units get the same scores in the call list's pass as in their own, and the calls do not change", async () => {
  const day = START + 11;
  const reports = marketOn(span(0, 11), 70).map((row, index) => ({ ...row, cost: 20 + (index % 9) }));
  await importReports(context, reports);
  const [shard] = await listShards(context.store, 'default', day);
  const packed = await readShard(context.store, shard, { from: START, through: day });
  const units = { run: 1, hindsight: false, scorer: { id: 'rule', settings: defaultSettings() } };
  const scorer = createScorer(toFallSettings(context.settings));
  const market = callTasks.summarizeMarket({ markets: [packed], day, level: 'advertiser', settings: scorer.settings });
  const calls = { packed, day, level: 'advertiser', run: 1, scorer, market } as const;

  const shared = callTasks.scoreCalls({ ...calls, units });
  expect(shared.scored).toBe(70);
  expect(shared.tables.scores).toEqual(churnTasks.scoreChurn({ packed, day, units }).tables.scores);
  expect(shared.tables.call_scores).toEqual(callTasks.scoreCalls(calls).tables.call_scores);
});

test('a very large advertiser is scored in parts of 2,000 units, as the store reads it', () => {
  const advertisers = [3, 4100, 2].map((count, id) => ({ id, units: span(1, count) }));
  const parts = splitLargeAdvertisers({ advertisers }).advertisers;
  expect(parts.map(({ units }) => units.length)).toEqual([3, 2000, 2000, 100, 2]);
});
