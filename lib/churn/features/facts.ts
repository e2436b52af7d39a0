/** What is known about a window before it becomes features. Its reasons are drawn from the same facts. */
import type { ActionSummary } from './action-sequence.ts';
import type { AdvertiserFeatures } from './advertiser.ts';
import type { Performance } from './performance.ts';

export interface WindowFacts {
  performance: Performance;
  actions: ActionSummary;
  advertiser: AdvertiserFeatures;
}
