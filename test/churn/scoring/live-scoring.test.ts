import { expect, test } from 'vitest';
import { parseDay } from '../../../lib/base/day.ts';
import { getTimeZone } from '../../../lib/base/time-zone.ts';
import { coalesce } from '../../../lib/churn/scoring/coalesce.ts';
import { findRecentActions } from '../../../lib/churn/scoring/live-scoring.ts';

test("only the source's actions since its last closed day count, by the account's own midnight", () => {
  const actions = [
    { unit_id: 'old', time: '2026-03-09T14:59:59.000Z' },
    { unit_id: 'midnight', time: '2026-03-09T15:00:00.000Z' },
    { unit_id: 'twice', time: '2026-03-11T09:00:00.000Z' },
    { unit_id: 'twice', time: '2026-03-11T08:00:00.000Z' },
    { unit_id: 'elsewhere', time: '2026-03-11T08:00:00.000Z', source: 'other' },
  ];
  const times = findRecentActions(actions, 'default', parseDay('2026-03-10'), getTimeZone('Asia/Tokyo'));
  expect(Object.fromEntries(times)).toEqual({ midnight: actions[1].time, twice: actions[2].time });
});

test('batches that arrive during a call share the next one, even if that call fails', async () => {
  const calls = [];
  const later = [];
  const submit = coalesce(async (items) => {
    calls.push(items);
    if (calls.length > 1) return;
    later.push(submit([2]), submit([3, 4]));
    throw new Error('down');
  });
  await expect(submit([1])).rejects.toThrow('down');
  await Promise.all(later);
  expect(calls).toEqual([[1], [2, 3, 4]]);
});
