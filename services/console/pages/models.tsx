import type { ReactNode } from 'react';
import { parseDay } from '../../../lib/base/day.ts';
import type { Backtest } from '../../../lib/churn/backtest/jobs.ts';
import type { Watch } from '../../../lib/churn/monitoring/jobs.ts';
import type { ModelHealth } from '../../../lib/churn/monitoring/routes.ts';
import type { Page as ListPage } from '../../../lib/platform/http/routes.ts';
import type { ListedModel } from '../../../lib/registry/jobs.ts';
import { post, useData } from '../api.ts';
import { brief, capital, date, dateRange, decimal, percent, time } from '../format.ts';
import { Chart, type Point } from '../parts/chart.tsx';
import { Intervals } from '../parts/figures.tsx';
import { Badge, Card, Do, Empty, Loaded, Notice, Page, Switch } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { useRoute, withQuery } from '../route.ts';

const RunBacktest = (): ReactNode => <Do work={() => post('backtest')}>Run a backtest</Do>;

function Tested({ backtest }: { backtest: Backtest }): ReactNode {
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
        title="Backtest"
        about={`On unseen days: ${dateRange(backtest.cutoff, backtest.last_test_day)}.`}
        tools={<Switch label="Units" value={query.group} options={groups} onChange={(group) => change({ group })} />}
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
      <Card title="Calibration" about="Of the units given each risk, how many did stop." tools={<RunBacktest />}>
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

function Watched({ watches }: { watches: Watch[] }): ReactNode {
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
      <Card title="Real accuracy" about="The AUC of each day's scores, once their outcome was known.">
        {series.some(({ points }) => points.length > 0) ? (
          <Chart label="Real AUC by day" series={series} y={{ format: decimal, range: [lowest, 1] }} />
        ) : (
          <Empty title="No outcomes yet">A score can be checked only when the days that it predicts have passed.</Empty>
        )}
      </Card>
      <Card
        title="Drift"
        about={newest && `What has moved most for a typical unit, in the four weeks to ${date(newest.day)}.`}
      >
        <Table
          label="drift"
          rows={shifts.toSorted((a, b) => +b.drifted - +a.drifted || Math.abs(b.shift) - Math.abs(a.shift)).slice(0, 6)}
          empty={<Empty title="Nothing to compare yet">It takes a model, and four weeks of reports.</Empty>}
          columns={[
            ['Signal', ({ signal }) => capital(signal)],
            ['Before', ({ before }) => brief(before), 'figure'],
            ['Now', ({ now }) => brief(now), 'figure'],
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

function Decree({ id, state }: ListedModel): ReactNode {
  const [verb, name, confirm] =
    state === 'champion'
      ? ['rollback', 'Roll back', `Go back from ${id} to the model before it?`]
      : ['promote', 'Promote', `Put ${id} into use now?`];
  return (
    <Do key={verb} confirm={confirm} work={() => post(`models/${encodeURIComponent(id)}/${verb}`)}>
      {name} <span className="unseen">{id}</span>
    </Do>
  );
}

const about = ({ id, level, task, trained_at }: ListedModel): ReactNode => (
  <div className="who">
    <b>{capital(task === 'auction' ? task : `${level} ${task}`)}</b>
    <small>{`${id} · ${time(trained_at)}`}</small>
  </div>
);

const standing = ({ state, pinned, weak }: ListedModel): ReactNode => (
  <Badge tone={state === 'champion' ? 'good' : 'plain'}>
    {[state === 'champion' ? 'In use' : capital(state), pinned && 'pinned', weak && 'weak'].filter(Boolean).join(', ')}
  </Badge>
);

export function Models(): ReactNode {
  const health = useData<ModelHealth>('health/model', { seconds: 10 });
  const path = withQuery('models', { limit: 10, cursor: useRoute().query.cursor });
  const models = useData<ListPage<ListedModel>>(path, { seconds: 10 });
  return (
    <Page title="Models" about="How far to trust the warnings, and which model makes them.">
      <Loaded from={health}>
        {({ backtest, watches }) => (
          <>
            {backtest ? (
              <Tested backtest={backtest} />
            ) : (
              <Card title="Backtest" tools={<RunBacktest />}>
                <Empty title="No backtest yet">It learns from the past and is tested on what came next.</Empty>
              </Card>
            )}
            <Watched watches={watches} />
          </>
        )}
      </Loaded>
      <Card
        title="All models"
        about="A new model goes into use by itself when it passes a test against the one in use."
      >
        <Loaded from={models}>
          {({ items, next }) => (
            <>
              <Table
                label="models"
                rows={items}
                keyOf={({ id }) => id}
                empty={
                  <Empty title="No model yet">The first is trained by itself, once there is enough history.</Empty>
                }
                columns={[
                  ['Model', about],
                  ['State', standing],
                  ['AUC, still spending', ({ validation }) => decimal(validation?.stillSpendingAuc), 'figure extra'],
                  ['Its test', ({ gate }) => <p className="why">{capital(gate.reason)}</p>, 'extra'],
                  ['Change', (model) => <Decree {...model} />, 'figure'],
                ]}
              />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
