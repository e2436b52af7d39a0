/** The rollout of the champion to live traffic: its share, and which requests fall in that share. */
import { crc32 } from 'node:zlib';
import { seededRandom } from '../../base/random.ts';

export interface Rollout {
  /** The share of live requests that the champion serves. At 0 it runs only in shadow. */
  share: number;
  /** The fall in revenue per request, relative to GSP, at which the share is taken back. */
  guardrail: number;
  /** The period of the A/B test. */
  since: string | null;
  until: string | null;
  pulled_back: boolean;
}

export type RolloutChange = Partial<Pick<Rollout, 'share' | 'guardrail'>>;

export const INITIAL_ROLLOUT: Rollout = { share: 0, guardrail: 0.05, since: null, until: null, pulled_back: false };

/** A new share starts a new A/B test, because mixing two splits would bias it. A share of 0 ends the test. */
export function changeRollout(current: Rollout, change: RolloutChange, now: string): Rollout {
  const { share = current.share, guardrail = current.guardrail } = change;
  if (share === current.share) return { ...current, guardrail };
  if (share === 0) return { ...current, share, guardrail, until: now };
  return { share, guardrail, since: now, until: null, pulled_back: false };
}

export interface ArmAssignment {
  arm: 'champion' | 'control';
  explorationSeed?: number;
}

/** The arm depends only on the request's id, so a retry gets the same answer from any replica and no bid affects it. */
export function assignArm(requestId: string, { share, since }: Rollout, explorationRate: number): ArmAssignment {
  if (share === 0) return { arm: 'control' };
  const random = seededRandom(crc32(requestId), Date.parse(since ?? '') % 2 ** 32);
  if (random() >= share) return { arm: 'control' };
  const explores = random() < explorationRate;
  return { arm: 'champion', explorationSeed: explores ? Math.floor(2 ** 31 * random()) : undefined };
}
