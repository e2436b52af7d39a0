/** One unit or one advertiser: what happened, why it is at risk, and what would help. */
import type { ReactNode } from 'react';
import type { InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import { parseDay } from '../../../lib/base/day.ts';
import { mean } from '../../../lib/base/numbers.ts';
import type { Story } from '../../../lib/calls/at-risk/jobs.ts';
import type { CallPage } from '../../../lib/calls/at-risk/routes.ts';
import type { PastAction } from '../../../lib/calls/history/store.ts';
import { DEFINITIONS, INDICATORS, type Indicator, type Measure } from '../../../lib/churn/features/indicators.ts';
import type { ListedCoupon } from '../../../lib/coupons/store.ts';
import type { Page as ListPage } from '../../../lib/platform/http/routes.ts';
import type { Level, Score } from '../../../schemas/generated.ts';
import { useData } from '../api.ts';
import { brief, capital, chance, change, count, date, finePercent, indicatorName, money, total } from '../format.ts';
import { ALERT_SECONDS, Alerts } from '../parts/alerts.tsx';
import { Calls } from '../parts/calls.tsx';
import { Chart, type Point, type Series } from '../parts/chart.tsx';
import { Stat, Stats } from '../parts/figures.tsx';
import { Card, Empty, Loaded, Page, Select } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { Why } from '../parts/why.tsx';
import { linkTo, useRoute, withQuery } from '../route.ts';

/** Where nothing divides, there is no figure. */
function valuesOf({ daily }: Story, indicator: Indicator): (number | null)[] {
  const [top, bottom] = DEFINITIONS[indicator] as readonly Measure[];
  const scale = indicator === 'cpm' ? 1000 : 1;
  return daily[top].map((value, day) =>
    !bottom ? value : daily[bottom][day] ? (scale * Number(value)) / daily[bottom][day] : null,
  );
}

/** The last week's daily spend against that of the three weeks before. */
function trendOf(costs: (number | null)[]): number {
  const known = costs.filter((cost) => cost !== null);
  return mean(known.slice(-7)) / mean(known.slice(-28, -7)) - 1;
}

const FALLING = -0.1;

function advertiserVerdict(own: number, whole: number): string {
  if (!Number.isFinite(whole)) return 'Too new to tell';
  if (whole < FALLING) return own < 0 ? 'Falling too' : 'Falling, in its other units';
  return own < FALLING ? 'Holding up, though this unit is not' : 'Holding up';
}

const VERBS = { add: 'Added', change: 'Changed', delete: 'Removed', pause: 'Paused', resume: 'Resumed' };

function inWords({ action, target, target_id, old_value, new_value }: PastAction): string {
  const values = [old_value, new_value].filter((value) => value !== null).map(money);
  return `${VERBS[action]} ${target} ${target_id ?? ''}`.trim() + (values.length ? `: ${values.join(' → ')}` : '');
}

/** One mark for each day, which names the first few of that day's events. */
function lane<Item>(
  label: string,
  color: number,
  place: number,
  items: Item[],
  tell: (item: Item) => string[],
): Series {
  const events = items.map(tell);
  const points = [...new Set(events.map(([day]) => day))].map((day): Point => {
    const texts = events.filter(([other]) => other === day).map(([, text]) => text);
    if (texts.length > 3) texts.splice(3, texts.length, `${texts.length - 3} more`);
    return [parseDay(day), place, texts.join('; ')];
  });
  return { label, color, kind: 'events', points };
}

/** A point with no value breaks the line where days were not scored. */
const riskPoints = ({ risks }: Story): Point[] =>
  risks.flatMap(({ as_of, churn_risk }, at): Point[] => {
    const point: Point = [parseDay(as_of), churn_risk];
    return at > 0 && point[0] - parseDay(risks[at - 1].as_of) > 1 ? [[point[0] - 1, null], point] : [point];
  });

function Timeline({ story, alerts }: { story: Story; alerts: InboxAlert[] }): ReactNode {
  const { query, change } = useRoute();
  const { source, advertiser_id, actions, risks } = story;
  const coupons = useData<ListPage<ListedCoupon>>(withQuery('coupons', { source, advertiser_id, arm: 'treated' }));
  const present = INDICATORS.filter((name) => name === 'cost' || valuesOf(story, name).some(Boolean));
  const indicator = present.find((name) => name === query.indicator) ?? 'cost';
  const first = parseDay(story.first_day);
  const points = valuesOf(story, indicator).map((value, day): Point => [first + day, value]);
  const lanes = [
    lane('Alert', 3, 0, alerts, ({ as_of = '', reasons }) => [as_of, reasons?.[0] ?? '']),
    lane('Coupon', 4, 1, coupons.data?.items ?? [], ({ day, amount }) => [day, money(amount)]),
    lane('Change by the advertiser', 2, 2, actions, (action) => [action.date, inWords(action)]),
  ];
  const eventDays = lanes.flatMap(({ points }) => points.map(([day]) => day));
  const firstKnown = first + Math.max(0, story.daily.cost.map(Number.isFinite).indexOf(true));
  const days: [number, number] = [firstKnown, Math.max(first + points.length - 1, ...eventDays) + 0.5];
  const isRate = /^(ctr|cvr|.*_rate)$/.test(indicator);
  const name = indicatorName(indicator);
  return (
    <Card
      title="Day by day"
      tools={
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
        y={{ format: isRate ? finePercent : brief, range: [0, null] }}
        days={days}
        height={260}
      />
      {risks.length > 0 && (
        <Chart
          label="Risk on each day that was scored"
          series={[{ label: 'Risk of stopping', color: 3, kind: 'linked', points: riskPoints(story) }]}
          y={{ format: finePercent, range: [0, null] }}
          days={days}
          height={130}
        />
      )}
    </Card>
  );
}

function Told({ story, level }: { story: Story; level: Level }): ReactNode {
  const { source, unit_id: id, advertiser_id, actions } = story;
  const isUnit = level === 'unit';
  const { cursor } = useRoute().query;
  const alerts = useData<ListPage<InboxAlert>>(withQuery('inbox', { source, [`${level}_id`]: id, limit: 50 }), {
    seconds: ALERT_SECONDS,
  });
  const siblings = useData<CallPage>(withQuery('at-risk', { source, advertiser_id, show: 'all', limit: 10, cursor }));
  const own = useData<Score>(withQuery(`scores/${encodeURIComponent(id)}`, { source, level }));
  // Without a model of advertisers, one is explained by its unit with the most at risk.
  const hasOwn = isUnit || (own.data && own.data.model !== 'rule');
  const lead = siblings.data?.items[0];
  const [trend, wholeTrend] = [story.daily.cost, story.advertiser_cost].map(trendOf);
  const figures = hasOwn ? own.data : { ...siblings.data?.totals, churn_risk: story.risks.at(-1)?.churn_risk };
  return (
    <>
      <Stats>
        <Stat label="Risk of stopping" value={chance(figures?.churn_risk)}>
          {hasOwn ? own.data && `As of ${date(own.data.as_of)}` : 'Across its units, weighted by spend'}
        </Stat>
        <Stat label="Spend at risk" value={total(figures?.spend_at_risk)}>
          Recent spend: {total(figures?.window_cost)}
        </Stat>
        <Stat label="Spend, last 7 days" value={change(trend)}>
          Against the three weeks before
        </Stat>
        {isUnit ? (
          <Stat label="Its advertiser's total spend" value={change(wholeTrend)}>
            {advertiserVerdict(trend, wholeTrend)}
          </Stat>
        ) : (
          <Stat label="Units likely to stop" value={count(siblings.data?.totals.units_at_risk)}>
            Of {count(siblings.data?.totals.units)} with recent spend
          </Stat>
        )}
      </Stats>
      <div className="beside">
        <Timeline story={story} alerts={alerts.data?.items ?? []} />
        <div className="stack">
          {hasOwn && <Why level={level} id={id} source={source} />}
          {!hasOwn && lead && <Why level="unit" id={lead.id} source={source} name={lead.unit_name || lead.id} />}
          <Card title="Alerts">
            <Alerts from={alerts} empty="No alerts" />
          </Card>
        </div>
        <div className="stack">
          <Card title={isUnit ? "Its advertiser's units" : 'Units'}>
            <Loaded from={siblings}>
              {({ items, next }) => (
                <>
                  <Calls bare rows={items} level="unit" empty={<Empty title="None has spent lately" />} />
                  <Pager next={next} />
                </>
              )}
            </Loaded>
          </Card>
          <Card title="Latest changes" about="What the advertiser did, newest first.">
            <Table
              label="changes"
              rows={actions.slice(0, 8)}
              empty={<Empty title="No changes in the last 90 days" />}
              columns={[
                ['Day', (action) => date(action.date)],
                !isUnit && [
                  'Unit',
                  ({ unit_id }) => siblings.data?.items.find(({ id }) => id === unit_id)?.unit_name || unit_id,
                ],
                ['Change', inWords],
              ]}
            />
          </Card>
        </div>
      </div>
    </>
  );
}

export function Subject(): ReactNode {
  const { page, id, query } = useRoute();
  const level = page === 'units' ? 'unit' : 'advertiser';
  const story = useData<Story>(withQuery(`history/${encodeURIComponent(id)}`, { level, source: query.source }));
  const { data } = story;
  const about = data && (
    <>
      {level === 'unit' && 'A unit of '}
      {level === 'unit' ? (
        <a href={linkTo('advertiser', data.advertiser_id, data.source)}>{data.advertiser_name || data.advertiser_id}</a>
      ) : (
        'An advertiser'
      )}
      {[id, capital(data.category), data.owner && `Owner: ${data.owner}`].map((fact) => fact && ` · ${fact}`).join('')}
    </>
  );
  return (
    <Page title={data?.unit_name || id || capital(level)} about={about}>
      <Loaded from={story} absent="Not found">
        {(story) => <Told story={story} level={level} />}
      </Loaded>
    </Page>
  );
}
