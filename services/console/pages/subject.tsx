/** One unit or one advertiser: what happened, why it is at risk, and what would help. */
import { type ReactNode, useEffect, useRef } from 'react';
import type { InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import { parseDay } from '../../../lib/base/day.ts';
import { labelMoney } from '../../../lib/base/format.ts';
import type { MemberUnit, SubjectHistory } from '../../../lib/calls/history/jobs.ts';
import type { PastAction } from '../../../lib/calls/history/store.ts';
import { computeSpendLevels } from '../../../lib/calls/history/trend.ts';
import type { CallList } from '../../../lib/calls/list/call.ts';
import type { Call } from '../../../lib/calls/list/row.ts';
import type { CallPage } from '../../../lib/calls/routes.ts';
import {
  INDICATOR_DEFINITIONS,
  INDICATORS,
  type Indicator,
  type Measure,
} from '../../../lib/churn/features/indicators.ts';
import type { ListedCoupon } from '../../../lib/coupons/store.ts';
import type { Page as ListPage } from '../../../lib/platform/http/pagination.ts';
import type { Level, Score } from '../../../schemas/generated.ts';
import { queryClient, useApiQuery } from '../api.ts';
import { ALERT_REFRESH_SECONDS, Alerts } from '../components/alerts.tsx';
import { Reasons } from '../components/calls.tsx';
import { Chart, type Point, type Series } from '../components/chart.tsx';
import { ContactLog } from '../components/contacts.tsx';
import { ScoreExplanation } from '../components/explanation.tsx';
import { Stat, Stats } from '../components/figures.tsx';
import { Card, EmptyState, Page, QueryBoundary, Select } from '../components/layout.tsx';
import { Pagination, Table } from '../components/table.tsx';
import { UnitTable } from '../components/units.tsx';
import {
  capital,
  compactNumber,
  count,
  date,
  finePercent,
  indicatorName,
  money,
  moneyTotal,
  percentChange,
  plural,
  probability,
} from '../format.ts';
import { subjectLink, useRoute, withQuery } from '../route.ts';

/** A ratio is null on a day when its denominator is zero. */
function computeDailyValues({ daily }: SubjectHistory, indicator: Indicator): (number | null)[] {
  const [numerator, denominator] = INDICATOR_DEFINITIONS[indicator] as readonly Measure[];
  const scale = indicator === 'cpm' ? 1000 : 1;
  return daily[numerator].map((value, day) =>
    !denominator ? value : daily[denominator][day] ? (scale * Number(value)) / daily[denominator][day] : null,
  );
}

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

const VERBS = { add: 'Added', change: 'Changed', delete: 'Removed', pause: 'Paused', resume: 'Resumed' };

function describeAction({ action, target, target_id, old_value, new_value }: PastAction): string {
  const values = [old_value, new_value].filter((value) => value !== null).map(money);
  return `${VERBS[action]} ${target} ${target_id ?? ''}`.trim() + (values.length ? `: ${values.join(' → ')}` : '');
}

/** One mark for each day, which names the first few of that day's events. */
function buildEventLane<Item>(
  label: string,
  color: number,
  place: number,
  items: Item[],
  describe: (item: Item) => string[],
): Series {
  const events = items.map(describe);
  const points = [...new Set(events.map(([day]) => day))].map((day): Point => {
    const texts = events.filter(([other]) => other === day).map(([, text]) => text);
    if (texts.length > 3) texts.splice(3, texts.length, `${texts.length - 3} more`);
    return [parseDay(day), place, texts.join('; ')];
  });
  return { label, color, kind: 'events', points };
}

/** A point with no value breaks the line where days were not scored. */
const buildRiskPoints = ({ risks }: SubjectHistory): Point[] =>
  risks.flatMap(({ as_of, churn_risk }, at): Point[] => {
    const point: Point = [parseDay(as_of), churn_risk];
    return at > 0 && point[0] - parseDay(risks[at - 1].as_of) > 1 ? [[point[0] - 1, null], point] : [point];
  });

function Timeline({ subject, alerts }: { subject: SubjectHistory; alerts: InboxAlert[] }): ReactNode {
  const { query, change } = useRoute();
  const { source, advertiser_id, actions, risks } = subject;
  const coupons = useApiQuery<ListPage<ListedCoupon>>(withQuery('coupons', { source, advertiser_id, arm: 'treated' }));
  const present = INDICATORS.filter((name) => name === 'cost' || computeDailyValues(subject, name).some(Boolean));
  const indicator = present.find((name) => name === query.indicator) ?? 'cost';
  const first = parseDay(subject.first_day);
  const points = computeDailyValues(subject, indicator).map((value, day): Point => [first + day, value]);
  const lanes = [
    buildEventLane('Alert', 3, 0, alerts, ({ as_of = '', reasons }) => [as_of, reasons?.[0] ?? '']),
    buildEventLane('Coupon', 4, 1, coupons.data?.items ?? [], ({ day, amount }) => [day, money(amount)]),
    buildEventLane('Change by the advertiser', 2, 2, actions, (action) => [action.date, describeAction(action)]),
  ];
  const eventDays = lanes.flatMap(({ points }) => points.map(([day]) => day));
  const firstKnown = first + Math.max(0, subject.daily.cost.map(Number.isFinite).indexOf(true));
  const days: [number, number] = [firstKnown, Math.max(first + points.length - 1, ...eventDays) + 0.5];
  const isRate = /^(ctr|cvr|.*_rate)$/.test(indicator);
  const name = indicatorName(indicator);
  return (
    <Card
      title="Day by day"
      actions={
        <Select
          label="Indicator"
          value={indicator}
          options={present.map((one) => [one, indicatorName(one)])}
          onChange={(indicator) => change({ indicator })}
        />
      }
    >
      <Chart
        label={`${name}, with changes, alerts and coupons`}
        series={[{ label: name, points, color: 1, kind: 'area' }, ...lanes]}
        y={{ format: isRate ? finePercent : compactNumber, range: [0, null] }}
        days={days}
        height={260}
      />
      {risks.length > 0 && (
        <Chart
          label="Risk on each day that was scored"
          series={[
            {
              label: subject.unit_id === advertiser_id ? "Its units' mean risk of stopping" : 'Risk of stopping',
              color: 3,
              kind: 'linked',
              points: buildRiskPoints(subject),
            },
          ]}
          y={{ format: finePercent, range: [0, null] }}
          days={days}
          height={130}
        />
      )}
    </Card>
  );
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
  const { cursor } = useRoute().query;
  const alerts = useApiQuery<ListPage<InboxAlert>>(withQuery('inbox', { source, [`${level}_id`]: id, limit: 50 }), {
    refreshSeconds: ALERT_REFRESH_SECONDS,
  });
  // An action on a unit usually alerts about its advertiser.
  const latest = useApiQuery<ListPage<InboxAlert>>(withQuery('inbox', { source, advertiser_id, limit: 1 }), {
    refreshSeconds: ALERT_REFRESH_SECONDS,
  });
  useRefreshOnAlert(latest.data?.items);
  const siblings = useApiQuery<ListPage<MemberUnit>>(
    withQuery(`advertisers/${encodeURIComponent(advertiser_id)}/units`, { source, limit: 10, cursor }),
  );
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
        <Timeline subject={subject} alerts={alerts.data?.items ?? []} />
        <div className="stack">
          {call?.worth_call && <CallCard call={call} />}
          <ContactLog source={source} advertiser_id={advertiser_id} unit_id={isUnit ? id : null} />
          <Card title="Alerts">
            <Alerts query={alerts} empty="No alerts" />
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
            <QueryBoundary query={siblings}>
              {({ items, next }) => (
                <>
                  <UnitTable rows={items} />
                  <Pagination next={next} />
                </>
              )}
            </QueryBoundary>
          </Card>
          <Card title="Latest changes" description="What the advertiser did, newest first.">
            <Table
              label="changes"
              rows={actions.slice(0, 8)}
              empty={<EmptyState title="No changes in the last 90 days" />}
              columns={[
                ['Day', (action) => date(action.date)],
                !isUnit && [
                  'Unit',
                  ({ unit_id }) => siblings.data?.items.find((unit) => unit.unit_id === unit_id)?.unit_name || unit_id,
                ],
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
  const { data } = subject;
  const about = data && (
    <>
      {level === 'unit' && 'A unit of '}
      {level === 'unit' ? (
        <a href={subjectLink('advertiser', data.advertiser_id, data.source)}>
          {data.advertiser_name || data.advertiser_id}
        </a>
      ) : (
        'An advertiser'
      )}
      {[id, capital(data.category), data.owner && `Owner: ${data.owner}`].map((fact) => fact && ` · ${fact}`).join('')}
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
