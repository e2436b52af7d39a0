import { expect, test } from 'vitest';
import { assignArm, changeRollout, INITIAL_ROLLOUT } from '../../../lib/auction/rollout/rollout.ts';

const MONDAY = '2026-03-02T00:00:00Z';
const TUESDAY = '2026-03-03T00:00:00Z';
const running = changeRollout(INITIAL_ROLLOUT, { share: 0.2 }, MONDAY);

test('a new share restarts the A/B test, a share of 0 ends it, and a new guardrail leaves it running', () => {
  expect(changeRollout(running, { share: 0.5 }, TUESDAY)).toMatchObject({ since: TUESDAY, until: null });
  expect(changeRollout(running, { share: 0 }, TUESDAY)).toMatchObject({ since: MONDAY, until: TUESDAY });
  expect(changeRollout(running, { guardrail: 0.1 }, TUESDAY)).toEqual({ ...running, guardrail: 0.1 });
});

test('the champion gets its share of requests, and a retry gets the same arm and noise', () => {
  const assignAll = () => Array.from({ length: 10_000 }, (_, index) => assignArm(`r${index}`, running, 0.5));
  const assignments = assignAll();
  expect(assignments.filter(({ arm }) => arm === 'champion').length / 10_000).toBeCloseTo(0.2, 1);
  expect(assignments.filter(({ explorationSeed }) => explorationSeed).length / 10_000).toBeCloseTo(0.1, 1);
  expect(assignAll()).toEqual(assignments);
});
