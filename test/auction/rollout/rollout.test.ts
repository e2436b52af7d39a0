import { expect, test } from 'vitest';
import { assignArm, changeRollout, INITIAL_ROLLOUT, listTests } from '../../../lib/auction/rollout/rollout.ts';

const [MONDAY, TUESDAY, WEDNESDAY, THURSDAY] = [2, 3, 4, 5].map((day) => `2026-03-0${day}T00:00:00Z`);
const start = (settings) => changeRollout(INITIAL_ROLLOUT, settings, 'm1', MONDAY);
const running = start({ share: 0.2 });

test('a new share, split or champion starts a test, a share of 0 ends it, and a new guardrail leaves it running', () => {
  for (const [change, mechanism] of [
    [{ share: 0.5 }, 'm1'],
    [{ split: 'budget' }, 'm1'],
    [{}, 'm2'],
  ]) {
    expect(changeRollout(running, change, mechanism, TUESDAY)).toMatchObject({ test: 2, mechanism, since: TUESDAY });
  }
  expect(changeRollout(running, { share: 0 }, 'm1', TUESDAY)).toMatchObject({ since: MONDAY, until: TUESDAY });
  expect(changeRollout(running, { guardrail: 0.1 }, 'm1', TUESDAY)).toEqual({ ...running, guardrail: 0.1 });
});

test('each test is kept with its own mechanism, share, start and end', () => {
  const second = changeRollout(running, {}, 'm2', TUESDAY);
  const ended = changeRollout(second, { share: 0 }, 'm2', WEDNESDAY);
  const afterwards = changeRollout(ended, { split: 'market', settle_hours: 1 }, 'm3', THURSDAY);
  expect(listTests([INITIAL_ROLLOUT, running, second, ended, afterwards])).toMatchObject([
    { mechanism: 'm1', share: 0.2, since: MONDAY, until: TUESDAY },
    { mechanism: 'm2', share: 0.2, split: 'request', settle_hours: 48, since: TUESDAY, until: WEDNESDAY },
  ]);
});

test('the champion gets its share of requests, and a retry gets the same arm and noise', () => {
  const assignAll = () => Array.from({ length: 10_000 }, (_, index) => assignArm({ id: `r${index}` }, running, 0.5));
  const assignments = assignAll();
  expect(assignments.filter(({ arm }) => arm === 'champion').length / 10_000).toBeCloseTo(0.2, 1);
  expect(assignments.filter(({ explorationSeed }) => explorationSeed).length / 10_000).toBeCloseTo(0.1, 1);
  expect(assignAll()).toEqual(assignments);
});

test('in a split by budget the caller names the arm, until the share is 0 or 1', () => {
  const armsAt = (share) =>
    ['champion', 'control', null].map((arm) => assignArm({ id: 'r', arm }, start({ share, split: 'budget' }), 0).arm);
  expect(armsAt(0.5)).toEqual(['champion', 'control', undefined]);
  expect(armsAt(0)).toEqual([undefined, undefined, undefined]);
  expect(armsAt(1)).toEqual(['champion', 'champion', 'champion']);
});

test("in a split by market, all of a market's requests get one arm", () => {
  const rollout = start({ share: 0.3, split: 'market' });
  const armsOf = (id) => Array.from({ length: 1000 }, (_, at) => assignArm({ id, market: `m${at}` }, rollout, 0).arm);
  expect(armsOf('one')).toEqual(armsOf('other'));
  expect(armsOf('one').filter((arm) => arm === 'champion').length / 1000).toBeCloseTo(0.3, 1);
  expect(assignArm({ id: 'r' }, rollout, 0).arm).toBeUndefined();
});
