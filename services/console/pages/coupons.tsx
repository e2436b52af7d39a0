/** The page that shows which coupons were given, and their effect against the holdout group. */

import { sumBy } from 'es-toolkit';
import type { ReactNode } from 'react';
import { parseDay } from '../../../lib/base/day.ts';
import { VERDICTS } from '../../../lib/coupons/effect.ts';
import type { CouponReport } from '../../../lib/coupons/jobs.ts';
import type { ListedCoupon } from '../../../lib/coupons/store.ts';
import type { Unit } from '../../../lib/ingest/units/store.ts';
import type { Page as ListPage } from '../../../lib/platform/http/pagination.ts';
import { useApiQuery } from '../api.ts';
import { Chart, type Point } from '../components/chart.tsx';
import { Intervals, Stat, Stats } from '../components/figures.tsx';
import { Badge, Card, EmptyState, Notice, Page, QueryBoundary, type Tone } from '../components/layout.tsx';
import { Pagination, Table } from '../components/table.tsx';
import { compactNumber, count, date, money, moneyTotal, percent, percentChange, plural, signed } from '../format.ts';
import { subjectLink, useRoute, withQuery } from '../route.ts';

const TONES: Record<string, Tone> = { pays: 'good', loses: 'warn' };
const CHOSEN_BY = { risk: 'Risk', uplift: 'Expected effect', chance: 'Chance' };

function Recipients({ items, next }: ListPage<ListedCoupon>): ReactNode {
  const ids = items.map(({ advertiser_id }) => advertiser_id);
  const { data: known = [] } = useApiQuery<Unit[]>(withQuery('advertisers', { id: ids }));
  const who = ({ advertiser_id: id, source }: ListedCoupon): ReactNode => (
    <a href={subjectLink('advertiser', id, source)}>
      {known.find((one) => one.advertiser_id === id && one.source === source)?.advertiser_name || id}
    </a>
  );
  return (
    <>
      <Table
        label="coupons"
        rows={items}
        columns={[
          ['Advertiser', who],
          ['Day', ({ day }) => date(day)],
          ['Chosen by', ({ chosen_by }) => CHOSEN_BY[chosen_by], 'extra'],
          ['Measured saving', ({ measured_saving }) => money(measured_saving), 'figure extra'],
          [
            'Coupon',
            ({ arm, amount }) => (arm === 'holdout' ? <Badge>Held out</Badge> : <b>{money(amount)}</b>),
            'figure',
          ],
          ['Redeemed', ({ redeemed }) => money(redeemed || null), 'figure extra'],
        ]}
      />
      <Pagination next={next} />
    </>
  );
}

function Report({ budget, totals, plans, effect, outcome_days, qini }: CouponReport): ReactNode {
  const coupons = useApiQuery<ListPage<ListedCoupon>>(
    withQuery('coupons', { limit: 20, cursor: useRoute().query.cursor }),
  );
  if (totals.treated + totals.holdout === 0) {
    return (
      <EmptyState title="No coupons yet">
        {budget
          ? `Up to ${money(budget)} a day will go out once a model has scored the newest day.`
          : 'Coupons are money, so none go out until whoever runs adkeep sets a daily budget (ADKEEP_COUPON_BUDGET).'}
      </EmptyState>
    );
  }
  const days = [...new Set(plans.map(({ day }) => day))];
  const sumOn = (day: string, field: 'given' | 'budget'): number =>
    sumBy(plans, (plan) => (plan.day === day ? plan[field] : 0));
  const daily = (field: 'given' | 'budget'): Point[] => days.map((day) => [parseDay(day), sumOn(day, field)]);
  const curve = (gains: number[]): Point[] => gains.map((gain, step) => [step / (gains.length - 1), gain]);
  return (
    <>
      <Stats>
        <Stat label="Latest budget used" value={percent(sumOn(days[0], 'given') / sumOn(days[0], 'budget'))}>
          {money(sumOn(days[0], 'given'))} of {money(sumOn(days[0], 'budget'))} on {date(days[0])}
        </Stat>
        <Stat label="Given in all" value={moneyTotal(totals.given)}>
          In {plural(totals.treated, 'coupon')}
        </Stat>
        <Stat label="Redeemed" value={moneyTotal(totals.redeemed)}>
          {percent(totals.redeemed / totals.given)} of what was given
        </Stat>
        <Stat label="Held out" value={count(totals.holdout)}>
          Chosen, but given nothing, to compare
        </Stat>
      </Stats>
      <div className="halves">
        <Card
          title="Do they pay?"
          description={`One coupon's effect over ${outcome_days} days, with 95% intervals: ${count(effect.treated)} who got one against ${count(effect.holdout)} held out.`}
        >
          <Notice tone={TONES[effect.verdict]}>{VERDICTS[effect.verdict]}</Notice>
          <Intervals
            format={signed}
            rows={[
              ['Spend, less the coupon', effect.net_spend],
              ['Spend', effect.spend],
            ]}
          />
          <Intervals
            format={percentChange}
            rows={[
              ['Share who stay', effect.retention],
              ['Share of usual spend', effect.share_of_usual_spend],
            ]}
          />
        </Card>
        <Card title="Budget by day">
          <Chart
            label="Given against the budget, by day"
            series={[
              { label: 'Budget', color: 0, kind: 'bars', points: daily('budget') },
              { label: 'Given', color: 1, kind: 'bars', points: daily('given') },
            ]}
            y={{ format: compactNumber, range: [0, null] }}
            height={250}
          />
        </Card>
      </div>
      {qini && (
        <Card
          title="Whom to choose"
          description="The rise in spend from giving coupons only to the top of each ranking."
        >
          <Chart
            label="Qini curves"
            series={[
              { label: 'By expected effect', color: 1, points: curve(qini.uplift.gains) },
              { label: 'By risk', color: 2, points: curve(qini.risk.gains) },
              { label: 'At random', color: 0, kind: 'dashed', points: curve([0, qini.risk.gains.at(-1) ?? 0]) },
            ]}
            x={{ title: 'Share given a coupon', format: percent }}
            y={{ format: percentChange }}
          />
        </Card>
      )}
      <Card title="Who got what">
        <QueryBoundary query={coupons}>{(page) => <Recipients {...page} />}</QueryBoundary>
      </Card>
    </>
  );
}

export const CouponsPage = (): ReactNode => (
  <Page title="Coupons" description="What was given to keep advertisers, and what it brought back.">
    <QueryBoundary query={useApiQuery<CouponReport>('coupons/report', { refreshSeconds: 30 })}>
      {(report) => <Report {...report} />}
    </QueryBoundary>
  </Page>
);
