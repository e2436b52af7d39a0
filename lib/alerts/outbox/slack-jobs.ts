/** Posts alerts to Slack. The day's messages are counted in the store, so that all replicas share one cap. */
import type { Alert } from '../../../schemas/alert.ts';
import { formatDay } from '../../base/day.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { decideOnce, listDecisions } from '../../platform/clickhouse/decisions.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { Context } from '../../platform/process/context.ts';
import { alertTopic } from '../store.ts';
import type { Destination } from './destination.ts';
import { buildSlackPayload, isAboutAdvertiser, planSlackMessages } from './slack.ts';
import { postJson } from './webhook.ts';

export function createSlackDestination({ store, settings }: Context, url: string): Destination<Alert> {
  const todaysPrefix = (): string => `slack/${formatDay(getTimeZone(settings.timeZone).today())}/`;
  const loadAllowance = async (): Promise<number> =>
    settings.slackDailyCap - (await listDecisions(store, todaysPrefix())).length;
  return {
    name: 'slack',
    topic: alertTopic,
    group: async (entries) => planSlackMessages(entries, await loadAllowance()),
    async send(messages) {
      const alerts = messages.map(({ record }) => record);
      const payload = buildSlackPayload(alerts, await loadReportingCurrency(store));
      if (!isAboutAdvertiser(alerts[0])) return postJson(url, payload);
      // Alerts past the cap count as delivered, or they would use up tomorrow's messages.
      if ((await loadAllowance()) <= 0) return;
      await postJson(url, payload);
      await decideOnce(store, todaysPrefix() + alerts[0].id, 'sent');
    },
  };
}
