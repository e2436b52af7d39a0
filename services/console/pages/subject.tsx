/** One unit or one advertiser: what happened, why it is at risk, and what would help. */
import { type ReactNode, useEffect, useRef } from 'react';
import type { InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import { labelMoney } from '../../../lib/base/format.ts';
import type { SubjectHistory } from '../../../lib/calls/history/jobs.ts';
import { computeSpendLevels } from '../../../lib/calls/history/trend.ts';
import type { CallList } from '../../../lib/calls/list/call.ts';
import type { Call } from '../../../lib/calls/list/row.ts';
import type { CallPage } from '../../../lib/calls/routes.ts';
import type { Level, Score } from '../../../schemas/generated.ts';
import { queryClient, useApiQuery } from '../api.ts';
import { AdvertiserTable, linkToAdvertiser, type NamedAdvertiser, nameSource } from '../components/advertisers.tsx';
import { AlertList, useInbox } from '../components/alerts.tsx';
import { Reasons } from '../components/calls.tsx';
import { ContactLog } from '../components/contacts.tsx';
import { ScoreExplanation } from '../components/explanation.tsx';
import { Stat, Stats } from '../components/figures.tsx';
import { Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { describeAction, Timeline } from '../components/timeline.tsx';
import { UnitTable } from '../components/units.tsx';
import { capital, count, date, moneyTotal, percentChange, plural, probability } from '../format.ts';
import { useRoute, withQuery } from '../route.ts';

/** The last week's daily spend against that of the three weeks before. It is not finite if there is nothing to compare. */
function computeTrend(costs: (number | null)[]): number {
  const { recent, usual } = computeSpendLevels(costs);
  return recent / (usual ?? 0) - 1;
}

const FALLING_TREND = -0.1;

function describeAdvertiserTrend(own: number, whole: number): string {
  if (!Number.isFinite(whole)) return 'Too new to tell';
  if (whole < FALLING_TREND) return own < 0 ? 'Falling too' : 'Falling, in its other units';
  return own < FALLING_TREND ? 'Holding up, though this unit is not' : 'Holding up';
}

const CALL_TITLES = { contacted: 'Contacted, and off the call list', 'held-out': 'Held out of the call list' };

const CallCard = ({ call }: { call: Call }): ReactNode => (
  <Card
    title={call.off_list ? CALL_TITLES[call.off_list] : 'On the call list'}
    description={call.off_list === 'held-out' && 'It was drawn at random not to be called, to measure what calls save.'}
  >
    <div className="calls">
      <Reasons reasons={call.reasons} />
    </div>
  </Card>
);

/** These two figures are the subject's row of the call list, so the page and the list cannot disagree. */
function FallStats({ call, list }: { call: Call; list: CallList }): ReactNode {
  const days = plural(list.sources[0].horizon, 'day');
  return (
    <>
      {call.fall_risk !== null && (
        <Stat label="Fall risk" value={probability(call.fall_risk)}>
          Of a fall in spend in the next {days}, as of {date(call.as_of)}
        </Stat>
      )}
      <Stat label={labelMoney('Loss at risk', list.currency)} value={moneyTotal(call.loss_at_risk)}>
        Of {moneyTotal(call.baseline)} in the {days} after {date(call.as_of)}
      </Stat>
    </>
  );
}

/** A new alert means that something has just happened, so every figure on the page is read again. */
function useRefreshOnAlert(alerts?: InboxAlert[]): void {
  const newest = alerts && (alerts[0]?.id ?? '');
  const seen = useRef(newest);
  useEffect(() => {
    if (seen.current !== undefined && seen.current !== newest) void queryClient.invalidateQueries();
    seen.current = newest;
  }, [newest]);
}

function SubjectDetails({ subject, level }: { subject: SubjectHistory; level: Level }): ReactNode {
  const { source, unit_id: id, advertiser_id, actions } = subject;
  const isUnit = level === 'unit';
  // An action on a unit usually alerts about its advertiser, so a unit's page shows those alerts too.
  const inbox = useInbox({ source, advertiser_id, limit: 50 });
  const alerts =
    inbox.data?.items.filter((alert) => !isUnit || [id, advertiser_id].includes(alert.unit_id ?? '')) ?? [];
  useRefreshOnAlert(inbox.data?.items);
  const list = useApiQuery<CallList>(withQuery('calls', { source, id, all: true })).data;
  const call = list?.sources[0]?.level === level ? list.items[0] : undefined;
  const scored = useApiQuery<CallPage>(withQuery('at-risk', { source, advertiser_id, show: 'all', limit: 1 })).data;
  const own = useApiQuery<Score>(withQuery(`scores/${encodeURIComponent(id)}`, { source, level })).data;
  // Without a model of advertisers, an advertiser is explained by its unit with the most spend at risk.
  const hasOwn = isUnit || (own && own.model !== 'rule');
  const lead = scored?.items[0];
  const trend = computeTrend(subject.daily.cost);
  const advertiserTrend = computeTrend(subject.advertiser_cost);
  return (
    <>
      <Stats>
        {list && call && <FallStats call={call} list={list} />}
        {isUnit && own?.churn_risk != null && (
          <Stat label="Risk of stopping" value={probability(own.churn_risk)}>
            That it stops altogether, as of {date(own.as_of)}
          </Stat>
        )}
        <Stat label="Spend, last 7 days" value={percentChange(trend)}>
          {Number.isFinite(trend) ? 'Against the three weeks before' : 'Too little earlier spend to compare with'}
        </Stat>
        {isUnit && (
          <Stat label="Its advertiser's total spend" value={percentChange(advertiserTrend)}>
            {describeAdvertiserTrend(trend, advertiserTrend)}
          </Stat>
        )}
        {!isUnit && lead?.churn_risk != null && (
          <Stat label="Units likely to stop" value={count(scored?.totals.units_at_risk)}>
            Of {count(scored?.totals.units)} with recent spend
          </Stat>
        )}
      </Stats>
      <div className="beside">
        <Timeline subject={subject} alerts={alerts} />
        <div className="stack">
          {call?.worth_call && <CallCard call={call} />}
          <ContactLog source={source} advertiser_id={advertiser_id} unit_id={isUnit ? id : null} />
          <Card title="Alerts">
            <QueryBoundary query={inbox}>{() => <AlertList alerts={alerts} empty="No alerts" />}</QueryBoundary>
          </Card>
          {hasOwn && <ScoreExplanation level={level} id={id} source={source} />}
          {!hasOwn && lead && (
            <ScoreExplanation level="unit" id={lead.id} source={source} name={lead.unit_name || lead.id} />
          )}
        </div>
        <div className="stack">
          <Card
            title={isUnit ? "Its advertiser's units" : 'Units'}
            description="Daily spend in the last 7 days and in the three weeks before, with the largest drop first."
          >
            <UnitTable source={source} advertiser_id={advertiser_id} />
          </Card>
          <Card title="Latest changes" description="What the advertiser did, newest first.">
            <Table
              label="changes"
              rows={actions.slice(0, 8)}
              empty={<EmptyState title="No changes in the last 90 days" />}
              columns={[
                ['Day', (action) => date(action.date)],
                ['Unit', ({ unit_id, unit_name }) => !isUnit && (unit_name || unit_id)],
                ['Change', describeAction],
              ]}
            />
          </Card>
        </div>
      </div>
    </>
  );
}

export function SubjectPage(): ReactNode {
  const { page, id, query } = useRoute();
  const level = page === 'units' ? 'unit' : 'advertiser';
  const subject = useApiQuery<SubjectHistory>(
    withQuery(`history/${encodeURIComponent(id)}`, { level, source: query.source }),
  );
  const { data, error } = subject;
  const namesakes = useApiQuery<NamedAdvertiser[]>(
    error?.code === 'ambiguous' && level === 'advertiser' ? withQuery('advertisers', { id }) : '',
  );
  if (namesakes.data) {
    return (
      <Page title={id} description="Several sources have an advertiser with this id.">
        <Card title="Which one?">
          <AdvertiserTable rows={namesakes.data} />
        </Card>
      </Page>
    );
  }
  const about = data && (
    <>
      {level === 'unit' ? <>A unit of {linkToAdvertiser(data)}</> : 'An advertiser'}
      {[id, nameSource(data), capital(data.category), data.owner && `Owner: ${data.owner}`]
        .map((fact) => fact && ` · ${fact}`)
        .join('')}
    </>
  );
  return (
    <Page title={data?.unit_name || id || capital(level)} description={about}>
      <QueryBoundary query={subject} emptyTitle="Not found">
        {(subject) => <SubjectDetails key={subject.unit_id} subject={subject} level={level} />}
      </QueryBoundary>
    </Page>
  );
}
