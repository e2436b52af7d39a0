/** The cards that say how far the models can be trusted: their backtests, their real accuracy and their drift. */
import type { ReactNode } from 'react';
import { parseDay } from '../../../lib/base/day.ts';
import type { StoredCallBacktest } from '../../../lib/calls/backtest/jobs.ts';
import type { Backtest } from '../../../lib/churn/backtest/jobs.ts';
import type { MonitorReport } from '../../../lib/churn/monitoring/report.ts';
import { useApiQuery } from '../api.ts';
import { Chart, type Point } from '../components/chart.tsx';
import { Intervals, ShareBars } from '../components/figures.tsx';
import { Badge, Card, EmptyState, Notice, QueryBoundary, SegmentedControl } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { capital, compactNumber, date, dateRange, decimal, percent, plural } from '../format.ts';
import { useRoute } from '../route.ts';

const describeCallBacktest = ({ all, weeks, cutoff, horizon, fall_rate, tier }: StoredCallBacktest): string =>
  `${plural(all.list.calls, 'call')} from the top of the list, in ${plural(weeks, 'unseen week')} from ${date(cutoff)}` +
  `${tier === 'rule' ? ', ranked by the rule' : ''}. A call is right if spend fell in the next ${horizon} days, as it did for ${percent(fall_rate)} of all.`;

export function CallBacktestCard(): ReactNode {
  const query = useApiQuery<StoredCallBacktest>('calls/backtest');
  const compare = (
    { all }: StoredCallBacktest,
    title: string,
    figure: 'right_calls' | 'lost_money_reached',
  ): ReactNode => (
    <div className="stack">
      <h3>{title}</h3>
      <ShareBars
        rows={[
          ['adkeep', all.list[figure]],
          ['Biggest drop so far', all.biggest_drop[figure]],
          ['Biggest spenders', all.biggest_spenders[figure]],
        ]}
      />
    </div>
  );
  return (
    <Card title="Backtest of the call list" description={query.data && describeCallBacktest(query.data)}>
      <QueryBoundary query={query} emptyTitle="No backtest yet">
        {(backtest) => (
          <div className="halves">
            {compare(backtest, 'Calls that were right', 'right_calls')}
            {compare(backtest, 'Lost money that the calls reached', 'lost_money_reached')}
          </div>
        )}
      </QueryBoundary>
    </Card>
  );
}

export function UnitBacktestCards({ backtest }: { backtest: Backtest }): ReactNode {
  const { query, change } = useRoute();
  const group = query.group === 'all' ? backtest.all : backtest.still_spending;
  const bins = group.calibration.map(
    ({ predicted, observed, rows }): Point => [predicted, observed, `${percent(observed)} of ${rows}`],
  );
  const top = Math.max(0, ...bins.map(([predicted]) => predicted));
  const groups = Object.entries({ '': 'Still spending', all: 'All units' });
  return (
    <div className="halves">
      <Card
        title="Backtest of unit churn"
        description={`On unseen days: ${dateRange(backtest.cutoff, backtest.last_test_day)}.`}
        actions={
          <SegmentedControl
            label="Units"
            value={query.group}
            options={groups}
            onChange={(group) => change({ group })}
          />
        }
      >
        {backtest.weak && <Notice tone="warn">It had little to learn from, so take these figures as rough.</Notice>}
        <h3>Telling who will stop (AUC: 0.5 is chance, 1 is perfect)</h3>
        <Intervals
          rivals
          zero={0.5}
          format={decimal}
          rows={[
            ['adkeep', group.auc],
            ['Smallest spenders first', group.auc_low_window_cost],
            ['Longest idle first', group.auc_days_since_spend],
          ]}
        />
        <h3>Lost spend that is in the top tenth of the list</h3>
        <Intervals
          rivals
          zero={0.1}
          format={percent}
          rows={[
            ['adkeep', group.lost_spend_caught],
            ['Biggest spenders first', group.lost_spend_caught_biggest_spenders],
          ]}
        />
      </Card>
      <Card title="Calibration" description="Of the units given each risk, how many did stop.">
        <Chart
          label="Risk given against what happened"
          series={[
            { label: 'Stopped', color: 1, kind: 'linked', points: bins },
            { label: 'Perfect', color: 0, kind: 'dashed', points: [0, top].map((risk): Point => [risk, risk]) },
          ]}
          x={{ title: 'Risk given', format: percent }}
          y={{ format: percent }}
          height={290}
        />
      </Card>
    </div>
  );
}

export function MonitoringCards({ watches }: { watches: MonitorReport[] }): ReactNode {
  const sources = [...new Set(watches.map(({ source }) => source))];
  const series = sources.flatMap((source, place) =>
    (['still_spending', 'all'] as const).map((group, second) => ({
      label: (second ? 'All units' : 'Still spending') + (sources.length > 1 ? ` in ${source}` : ''),
      color: 1 + ((2 * place + second) % 8),
      kind: 'linked' as const,
      points: watches
        .filter((watch) => watch.source === source && watch.accuracy?.[group].auc.value != null)
        .map(({ day, accuracy }): Point => [parseDay(day), accuracy?.[group].auc.value ?? null]),
    })),
  );
  const [newest] = watches;
  const shifts = newest?.shifts ?? [];
  const lowest = Math.min(0.5, ...series.flatMap(({ points }) => points.map(([, auc]) => auc ?? 1)));
  return (
    <div className="halves">
      <Card title="Real accuracy" description="The AUC of each day's unit scores, once their outcome was known.">
        {series.some(({ points }) => points.length > 0) ? (
          <Chart label="Real AUC by day" series={series} y={{ format: decimal, range: [lowest, 1] }} />
        ) : (
          <EmptyState title="No outcomes yet">
            A score can be checked only when the days that it predicts have passed.
          </EmptyState>
        )}
      </Card>
      <Card
        title="Drift"
        description={newest && `What has moved most for a typical unit, in the four weeks to ${date(newest.day)}.`}
      >
        <Table
          label="drift"
          rows={shifts.toSorted((a, b) => +b.drifted - +a.drifted || Math.abs(b.shift) - Math.abs(a.shift)).slice(0, 6)}
          empty={<EmptyState title="Nothing to compare yet">It takes a model, and four weeks of reports.</EmptyState>}
          columns={[
            ['Signal', ({ signal }) => capital(signal)],
            ['Before', ({ before }) => compactNumber(before), 'figure'],
            ['Now', ({ now }) => compactNumber(now), 'figure'],
            [
              'State',
              ({ drifted }) => <Badge tone={drifted ? 'bad' : 'plain'}>{drifted ? 'Drifted' : 'Steady'}</Badge>,
              'figure',
            ],
          ]}
        />
      </Card>
    </div>
  );
}
