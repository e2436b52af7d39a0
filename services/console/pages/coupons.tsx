/** The page that shows which coupons were given, and their effect against the holdout group. */
import type { ReactNode } from 'react';
import { parseDay } from '../../../lib/base/day.ts';
import type { Estimate } from '../../../lib/base/statistics/intervals.ts';
import { VERDICTS } from '../../../lib/coupons/experiment.ts';
import type { CouponReport } from '../../../lib/coupons/jobs.ts';
import { describeOutlook } from '../../../lib/coupons/outlook.ts';
import type { ListedCoupon } from '../../../lib/coupons/store.ts';
import type { QiniCurves } from '../../../lib/coupons/trial-analysis.ts';
import { QINI_STEPS } from '../../../lib/coupons/uplift.ts';
import { download, useApiQuery } from '../api.ts';
import { Allowed } from '../components/actor.tsx';
import { linkToAdvertiser, nameSource } from '../components/advertisers.tsx';
import { Chart, type Point } from '../components/chart.tsx';
import { Intervals, Stat, Stats } from '../components/figures.tsx';
import { SearchBox } from '../components/forms.tsx';
import {
  ActionButton,
  Badge,
  Card,
  EmptyState,
  Notice,
  Page,
  QueryBoundary,
  type Tone,
} from '../components/layout.tsx';
import { type Column, PagedTable } from '../components/table.tsx';
import { compactNumber, count, date, money, moneyTotal, percent, percentChange, plural, signed } from '../format.ts';
import { useRoute } from '../route.ts';
import { CouponControls } from './coupon-controls.tsx';

const TONES: Record<string, Tone> = { pays: 'good', loses: 'warn' };
const CHOSEN_BY = { risk: 'Risk', uplift: 'Expected effect', chance: 'Chance' };

const RECIPIENT_COLUMNS: Column<ListedCoupon>[] = [
  ['Advertiser', linkToAdvertiser],
  ['Source', nameSource, 'extra'],
  ['Day', ({ day }) => date(day)],
  ['Chosen by', ({ chosen_by }) => CHOSEN_BY[chosen_by], 'extra'],
  ['Measured saving', ({ measured_saving }) => measured_saving !== null && money(measured_saving), 'figure extra'],
  ['Coupon', ({ arm, amount }) => (arm === 'holdout' ? <Badge>Held out</Badge> : <b>{money(amount)}</b>), 'figure'],
  ['Redeemed', ({ redeemed }) => redeemed > 0 && money(redeemed), 'figure extra'],
];

function RecipientsCard({ totals }: Pick<CouponReport, 'totals'>): ReactNode {
  const { search } = useRoute().query;
  const actions = (
    <>
      <SearchBox label="Search by name or id" />
      <ActionButton action={() => download('coupons.csv', { search })}>Download CSV</ActionButton>
    </>
  );
  // The key has the list read again whenever the totals change, so that the two agree.
  return (
    <Card title="Who got what" actions={actions}>
      <PagedTable
        key={JSON.stringify(totals)}
        label="coupons"
        path="coupons"
        query={{ search, limit: 20 }}
        columns={RECIPIENT_COLUMNS}
        empty={<EmptyState title="No coupon matches" />}
      />
    </Card>
  );
}

function QiniCard({ uplift, risk }: QiniCurves): ReactNode {
  const curve = (intervals: Estimate[], part: keyof Estimate): Point[] =>
    intervals.map((gain, step) => [step / QINI_STEPS, gain[part]]);
  const half = QINI_STEPS / 2;
  return (
    <Card
      title="Whom to choose"
      description="The rise in spend from giving coupons only to the top of each ranking, with 95% intervals. A rise whose interval includes zero may be chance."
    >
      <Intervals
        format={percentChange}
        rows={[
          ['Top half by expected effect', uplift.intervals[half]],
          ['Top half by risk', risk.intervals[half]],
        ]}
      />
      <Chart
        label="Qini curves"
        series={[
          { label: 'By expected effect', color: 1, points: curve(uplift.intervals, 'value') },
          { label: 'Its upper bound', color: 1, kind: 'dashed', points: curve(uplift.intervals, 'high') },
          { label: 'Its lower bound', color: 1, kind: 'dashed', points: curve(uplift.intervals, 'low') },
          { label: 'By risk', color: 2, points: curve(risk.intervals, 'value') },
          {
            label: 'At random',
            color: 0,
            kind: 'dashed',
            points: [0, 1].map((share) => [share, share * risk.gains[QINI_STEPS]]),
          },
        ]}
        x={{ title: 'Share given a coupon', format: percent }}
        y={{ format: percentChange }}
      />
    </Card>
  );
}

function Summary({ programme: { running, budget }, days: [latest], totals, effect }: CouponReport): ReactNode {
  const gain = effect.total_gain;
  return (
    <Stats>
      <Stat label="Programme" value={running ? 'Running' : budget ? 'Paused' : 'Off'}>
        {running ? `Up to ${money(budget)} a day` : 'No coupons go out'}
      </Stat>
      <Stat label="Total gain, less the coupons" value={signed(gain?.value)}>
        {gain
          ? `${signed(gain.low)} to ${signed(gain.high)}, from ${plural(effect.treated, 'measured coupon')}`
          : 'Too early to tell'}
      </Stat>
      <Stat label="Given in all" value={moneyTotal(totals.given)}>
        In {plural(totals.treated, 'coupon')}, with {moneyTotal(totals.redeemed)} reported as redeemed
      </Stat>
      {latest && (
        <Stat label={`Given for ${date(latest.day)}`} value={money(latest.given)}>
          {latest.budget !== null && `Of that day's budget of ${money(latest.budget)}`}
        </Stat>
      )}
    </Stats>
  );
}

function Results({ programme, totals, days, effect, outlook, outcome_days, qini }: CouponReport): ReactNode {
  if (totals.treated + totals.holdout === 0) {
    return (
      <EmptyState title="No coupons yet">
        {programme.running
          ? 'They go out once a model has scored a day that has just ended, if anyone on its call list qualifies. Older days get none.'
          : 'Coupons are money, so none go out until an admin sets a daily budget and starts them.'}
      </EmptyState>
    );
  }
  const daily = (field: 'given' | 'budget'): Point[] => days.map((day) => [parseDay(day.day), day[field]]);
  return (
    <>
      <div className="halves">
        <Card
          title="Do they pay?"
          description={`One coupon's effect over ${outcome_days} days, with 95% intervals: ${count(effect.treated)} who got one against ${count(effect.holdout)} held out.`}
        >
          <Notice tone={TONES[effect.verdict]}>
            {VERDICTS[effect.verdict]} {outlook && describeOutlook(outlook)}
          </Notice>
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
      {qini && <QiniCard {...qini} />}
      <RecipientsCard totals={totals} />
    </>
  );
}

/** Someone who has just started the programme is waiting to see its first coupons. */
const chooseRefreshSeconds = (report?: CouponReport): number =>
  report?.programme.running && report.days.length === 0 ? 3 : 30;

export const CouponsPage = (): ReactNode => (
  <Page title="Coupons" description="What was given to keep advertisers, and what it brought back.">
    <QueryBoundary query={useApiQuery<CouponReport>('coupons/report', { refreshSeconds: chooseRefreshSeconds })}>
      {(report) => (
        <>
          <Summary {...report} />
          {report.totals.unknown_redemptions > 0 && (
            <Notice tone="warn">
              These figures leave out {plural(report.totals.unknown_redemptions, 'redemption')} whose id matches no
              coupon.
            </Notice>
          )}
          <Allowed role="admin">
            <CouponControls {...report} />
          </Allowed>
          <Results {...report} />
        </>
      )}
    </QueryBoundary>
  </Page>
);
