/** Feedback that comes over HTTP. A repeat changes nothing. */
import type { Feedback } from '../../../schemas/generated.ts';
import type { Ports } from '../../platform/process/context.ts';
import { appendFeedback, storedFeedback } from './store.ts';

const OUTCOMES = ['clicked', 'carted', 'converted', 'gmv'] as const;

/** Feedback is a duplicate when it adds nothing to what was heard of its ad. It may come before its auction. */
export async function storeFeedback(
  { store }: Ports,
  feedback: Feedback[],
): Promise<{ stored: number; duplicate: number }> {
  const heard = new Map<string, number[]>();
  function addsSomething(one: Feedback): boolean {
    const key = JSON.stringify([one.auction_id, one.unit_id]);
    const before = heard.get(key);
    const after = OUTCOMES.map((outcome, at) => Math.max(Number(one[outcome] ?? 0), before?.[at] ?? 0));
    heard.set(key, after);
    return after.some((value, at) => value !== before?.[at]);
  }
  const auctionIds = feedback.map(({ auction_id }) => auction_id);
  for (const earlier of await storedFeedback(store, auctionIds)) addsSomething(earlier);
  const fresh = feedback.filter(addsSomething);
  await appendFeedback(store, fresh);
  return { stored: fresh.length, duplicate: feedback.length - fresh.length };
}
