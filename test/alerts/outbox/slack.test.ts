import { expect, test } from 'vitest';
import { planSlackMessages } from '../../../lib/alerts/outbox/slack.ts';

const entry = (id, advertiser_id, spend_at_risk, ageMs = 5000) => ({
  id,
  ageMs,
  body: { id, source: 's', advertiser_id, spend_at_risk },
});
const settled = [entry('a1', 'a', 3), entry('b', 'b', 5), entry('a2', 'a', 4), entry('c', 'c', 1), entry('outage')];

test.each([
  ['urgent alerts go first, then the most spend at risk', settled, 10, ['outage', 'a1 a2', 'b', 'c']],
  ['the last message under the cap sums up the rest', settled, 2, ['outage', 'a1 a2', 'b c']],
  ['an urgent alert stays apart when the cap is spent', settled, 0, ['outage', 'a1 a2 b c']],
  ['an advertiser waits while its alerts keep coming', [entry('a1', 'a', 1), entry('a2', 'a', 1, 100)], 10, []],
  ['it waits a minute at most', [entry('a1', 'a', 1, 61_000), entry('a2', 'a', 1, 100)], 10, ['a1 a2']],
])('%s', (_, entries, allowance, messages) => {
  expect(planSlackMessages(entries, allowance).map((parcel) => parcel.map(({ id }) => id).join(' '))).toEqual(messages);
});
