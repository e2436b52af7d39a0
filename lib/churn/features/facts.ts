/** What is known about a window before it becomes features. Its reasons are drawn from the same facts. */
import type { ActionSummary } from './action-sequence.ts';
import type { AdvertiserFeatures } from './advertiser.ts';
import type { CustomFact } from './custom-inputs.ts';
import type { Performance } from './performance.ts';

export interface WindowFacts {
  performance: Performance;
  actions: ActionSummary;
  advertiser: AdvertiserFeatures;
  /** One for each of the model's custom inputs. It is undefined where the window has no data on that input. */
  custom: Array<CustomFact | undefined>;
}
