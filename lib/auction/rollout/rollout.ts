/** The rollout of the champion to live traffic: its share, the live test that is running, and each request's arm. */
import { crc32 } from 'node:zlib';
import type { AuctionArm, AuctionRequest } from '../../../schemas/generated.ts';
import { seededRandom } from '../../base/random.ts';
import type { Split } from './splits.ts';

/** What an operator sets. */
export interface RolloutSettings {
  /** The share of live traffic that the champion serves. At 0 it runs only in shadow. */
  share: number;
  split: Split;
  /** The fall in a protected metric at which the share is taken back. */
  guardrail: number;
  /** A test's result leaves out this long from its start, while automatic bidders adjust to the mechanism. */
  settle_hours: number;
}

/** The settings, with the newest live test. Every change is stored, so the rollouts in order are the history of tests. */
export interface Rollout extends RolloutSettings {
  /** The test's number, which its auctions' logs carry. Release 0.1.0 had only one test, which is number 0. */
  test: number;
  mechanism: string | null;
  since: string | null;
  until: string | null;
  /** The test with which this share began. The ones after it differ only in their champion. */
  first: { test: number; since: string } | null;
  pulled_back: boolean;
  /** Why the guardrail took the share back. */
  reason: string | null;
}

/** A rollout under which a test has run. */
export type Test = Rollout & { since: string };
export const hasStarted = (rollout: Rollout): rollout is Test => rollout.since !== null;

export const INITIAL_ROLLOUT: Rollout = {
  share: 0,
  split: 'request',
  guardrail: 0.05,
  settle_hours: 48,
  test: 0,
  mechanism: null,
  since: null,
  until: null,
  first: null,
  pulled_back: false,
  reason: null,
};

/** A new share, split or champion starts a new test, because a mix of two would measure neither. A share of 0 ends it. */
export function changeRollout(
  current: Rollout,
  change: Partial<RolloutSettings>,
  champion: string | null,
  now: string,
): Rollout {
  const { share = current.share, split = current.split } = change;
  const { guardrail = current.guardrail, settle_hours = current.settle_hours } = change;
  const next = { ...current, share, split, guardrail, settle_hours };
  if (share === 0) return current.share === 0 ? next : { ...next, until: now };
  const isSameDesign = share === current.share && split === current.split;
  if (isSameDesign && champion === current.mechanism) return next;
  const start = { test: current.test + 1, since: now };
  const first = (isSameDesign && current.first) || start;
  return { ...next, ...start, first, mechanism: champion, until: null, pulled_back: false, reason: null };
}

/** Turns the history of rollouts, oldest first, into one for each test, as it stood when it ended. */
export function listTests(history: Rollout[]): Test[] {
  const tests: Test[] = [];
  for (const rollout of history.filter(hasStarted)) {
    const last = tests.at(-1);
    if (last?.test !== rollout.test) {
      if (last) last.until ??= rollout.since;
      tests.push({ ...rollout });
    } else if (!last.until) {
      tests[tests.length - 1] = { ...rollout, share: last.share, split: last.split };
    }
  }
  return tests;
}

/** Automatic bidders would never settle if the mechanism kept changing, so such a test holds back scheduled retraining. */
export const isMeasuring = ({ share, split }: Rollout): boolean => share > 0 && share < 1 && split !== 'request';

export interface ArmAssignment {
  /** It is absent if the request takes no part in a test. GSP then runs the auction. */
  arm?: AuctionArm;
  explorationSeed?: number;
}

/** No bid affects the arm, and a retry gets the same one from any replica. */
export function assignArm(request: AuctionRequest, rollout: Rollout, explorationRate: number): ArmAssignment {
  const { share, split, since } = rollout;
  if (share === 0) return {};
  const seedWith = (key: string) => seededRandom(crc32(key), Date.parse(since ?? '') % 2 ** 32);
  const toArm = (draw: number): AuctionArm => (draw < share ? 'champion' : 'control');
  const random = seedWith(request.id);
  let arm: AuctionArm | undefined;
  if (split === 'request' || share === 1) arm = toArm(random());
  else if (split === 'budget') arm = request.arm ?? undefined;
  else if (request.market) arm = toArm(seedWith(`market/${request.market}`)());
  const explores = arm === 'champion' && random() < explorationRate;
  return { arm, explorationSeed: explores ? Math.floor(2 ** 31 * random()) : undefined };
}
