import { expect, test } from 'vitest';
import { reportAuction } from '../../lib/auction/report-jobs.ts';
import { latestAudit } from '../../lib/auction/training/jobs.ts';
import { AUCTION } from '../../lib/auction/training/store.ts';
import { loadIncumbent, submitChallenger } from '../../lib/registry/jobs.ts';
import { temporaryContext } from '../support/context.ts';

const context = temporaryContext();

async function promote(id: string, rpm: number) {
  const gate = { passed: true, reason: '', challenger: { intervals: { rpm: { value: rpm } } } };
  const card = { id, ...AUCTION, trained_at: new Date().toISOString(), last_day: '2026-01-01', gate };
  await submitChallenger(context.store, await loadIncumbent(context.store, AUCTION), card, { format: 2 });
}

test("after a promotion, the forecast is the new mechanism's and the old audit is gone", async () => {
  await promote('old', 1.1);
  await latestAudit.put(context.store, { mechanism: 'old' });
  expect((await reportAuction(context)).audit).toEqual({ mechanism: 'old' });
  await promote('new', 1.2);
  expect(await reportAuction(context)).toMatchObject({ audit: null, forecast: { ratios: { rpm: { value: 1.2 } } } });
});
