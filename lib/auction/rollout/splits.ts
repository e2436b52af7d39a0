/** The ways in which a live test can divide traffic, and what its result means under each. */

export const SPLITS = ['budget', 'market', 'request'] as const;
export type Split = (typeof SPLITS)[number];

export const MAX_SETTLE_HOURS = 30 * 24;

/** Each arm needs this many markets before the spread between markets can be estimated. */
export const MIN_MARKETS = 5;

export const SPLIT_MEANINGS: Record<Split, string> = {
  budget:
    'Each arm has budgets of its own, so this measures a full rollout. Only requests that name their arm take part.',
  market:
    'The arms share no bidders, so this measures a full rollout. Only requests that name their market take part. ' +
    `The intervals and the guardrail need ${MIN_MARKETS} markets in each arm.`,
  request:
    'This is only a check that nothing is broken. The arms share budgets and bidders, so it does not measure the gain, ' +
    'and may even have the wrong sign. To measure the gain, split by budget or by market.',
};

/** Says in a few words how far a test's result can be relied on. */
export function describeStanding(test: {
  split: Split;
  share: number;
  measures_rollout: boolean;
  pulled_back: boolean;
}): string {
  if (test.pulled_back) return 'pulled back';
  if (test.share === 1) return 'full rollout';
  if (test.split === 'request') return 'a check only';
  return test.measures_rollout ? 'measures the gain' : 'bidders not settled';
}
