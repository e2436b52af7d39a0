/** Gives feedback its time, and tells new feedback from duplicates. */
import type { Feedback } from '../../../schemas/generated.ts';

const OUTCOME_FIELDS = ['clicked', 'carted', 'converted', 'gmv'] as const;

/** Feedback with no time is taken to have happened when it arrived. */
export function withTimes(feedback: Feedback[]): Feedback[] {
  const now = new Date().toISOString();
  return feedback.map((one) => (one.time ? one : { ...one, time: now }));
}

/** Feedback is new if it is the day's first about its ad in its auction, or if it raises one of that ad's outcomes. */
export function selectNewFeedback(incoming: Feedback[], stored: Feedback[]): Feedback[] {
  const known = new Map<string, number[]>();
  function merge(feedback: Feedback): boolean {
    const key = JSON.stringify([feedback.auction_id, feedback.unit_id, feedback.time?.slice(0, 'YYYY-MM-DD'.length)]);
    const before = known.get(key);
    const after = OUTCOME_FIELDS.map((field, index) => Math.max(Number(feedback[field] ?? 0), before?.[index] ?? 0));
    known.set(key, after);
    return after.some((value, index) => value !== before?.[index]);
  }
  for (const feedback of stored) merge(feedback);
  return incoming.filter(merge);
}
