/** A unit's or an advertiser's results day by day, with what happened on the same axis. */
import type { ReactNode } from 'react';
import type { InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import { parseDay } from '../../../lib/base/day.ts';
import type { SubjectHistory } from '../../../lib/calls/history/jobs.ts';
import type { PastAction } from '../../../lib/calls/history/store.ts';
import {
  INDICATOR_DEFINITIONS,
  INDICATORS,
  type Indicator,
  type Measure,
} from '../../../lib/churn/features/indicators.ts';
import type { ListedCoupon } from '../../../lib/coupons/store.ts';
import type { Page as ListPage } from '../../../lib/platform/http/pagination.ts';
import { useApiQuery } from '../api.ts';
import { compactNumber, finePercent, indicatorName, money } from '../format.ts';
import { useRoute, withQuery } from '../route.ts';
import { Chart, type Point, type Series } from './chart.tsx';
import { Card, Select } from './layout.tsx';

/** A ratio is null on a day when its denominator is zero. */
function computeDailyValues({ daily }: SubjectHistory, indicator: Indicator): (number | null)[] {
  const [numerator, denominator] = INDICATOR_DEFINITIONS[indicator] as readonly Measure[];
  const scale = indicator === 'cpm' ? 1000 : 1;
  return daily[numerator].map((value, day) =>
    !denominator ? value : daily[denominator][day] ? (scale * Number(value)) / daily[denominator][day] : null,
  );
}

const VERBS = { add: 'Added', change: 'Changed', delete: 'Removed', pause: 'Paused', resume: 'Resumed' };

export function describeAction({ action, target, target_id, old_value, new_value }: PastAction): string {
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

export function Timeline({ subject, alerts }: { subject: SubjectHistory; alerts: InboxAlert[] }): ReactNode {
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
      {risks.length > 1 && (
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
