/** The page that shows the model's accuracy and drift, and lets an admin train, promote, pin or roll back a model. */
import type { ReactNode } from 'react';
import { parseDay } from '../../../lib/base/day.ts';
import type { Progress } from '../../../lib/base/progress.ts';
import type { trainModels } from '../../../lib/calls/model/training-jobs.ts';
import type { Backtest } from '../../../lib/churn/backtest/jobs.ts';
import type { MonitorReport } from '../../../lib/churn/monitoring/report.ts';
import type { ModelHealth } from '../../../lib/churn/monitoring/routes.ts';
import type { AnyListedModel } from '../../../lib/churn/training/card.ts';
import type { Page as ListPage } from '../../../lib/platform/http/pagination.ts';
import { post, useApiQuery } from '../api.ts';
import { Allowed, useActor } from '../components/actor.tsx';
import { Chart, type Point } from '../components/chart.tsx';
import { Intervals } from '../components/figures.tsx';
import { ActionForm, Submit, startWork } from '../components/forms.tsx';
import {
  ActionButton,
  Badge,
  Card,
  EmptyState,
  Notice,
  Page,
  QueryBoundary,
  SegmentedControl,
} from '../components/layout.tsx';
import { Pagination, Table } from '../components/table.tsx';
import { capital, compactNumber, date, dateRange, decimal, percent, time } from '../format.ts';
import { useRoute, withQuery } from '../route.ts';

async function startJob(verb: string, onProgress: Progress): Promise<string> {
  if (verb === 'backtest') return startWork('backtest', onProgress).then(() => 'The backtest below is the new one.');
  const { calls } = await startWork<Awaited<ReturnType<typeof trainModels>>>('models/train', onProgress);
  return `Training has ended. “All models” shows whether each new model passed its test. ${calls.too_little ?? ''}`;
}

const Jobs = (): ReactNode => (
  <ActionForm
    action={({ verb }, onProgress) => startJob(verb, onProgress)}
    buttons={
      <>
        <Submit verb="train">Train now</Submit>
        <Submit verb="backtest">Run a backtest</Submit>
      </>
    }
  />
);

function BacktestCards({ backtest }: { backtest: Backtest }): ReactNode {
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

function MonitoringCards({ watches }: { watches: MonitorReport[] }): ReactNode {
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
      <Card title="Real accuracy" description="The AUC of each day's scores, once their outcome was known.">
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

function PromotionButton({ id, state }: AnyListedModel): ReactNode {
  const [verb, name, confirm] =
    state === 'champion'
      ? ['rollback', 'Roll back', `Go back from ${id} to the model before it?`]
      : ['promote', 'Promote', `Put ${id} into use now?`];
  return (
    <ActionButton key={verb} confirm={confirm} action={() => post(`models/${encodeURIComponent(id)}/${verb}`)}>
      {name} <span className="unseen">{id}</span>
    </ActionButton>
  );
}

function PinButton({ id, pinned }: AnyListedModel): ReactNode {
  const verb = pinned ? 'unpin' : 'pin';
  return (
    <ActionButton
      confirm={pinned ? undefined : `Use ${id} until it is unpinned, whatever is trained later?`}
      action={() => post(`models/${encodeURIComponent(id)}/${verb}`)}
    >
      {capital(verb)} <span className="unseen">{id}</span>
    </ActionButton>
  );
}

const renderButtons = (model: AnyListedModel): ReactNode => (
  <div className="row end">
    <PinButton {...model} />
    <PromotionButton {...model} />
  </div>
);

const renderModel = ({ id, level, task, trained_at }: AnyListedModel): ReactNode => (
  <div className="who">
    <b>{capital(task === 'auction' ? task : `${level} ${task}`)}</b>
    <small>{`${id} · ${time(trained_at)}`}</small>
  </div>
);

const renderState = ({ state, pinned, weak }: AnyListedModel): ReactNode => (
  <Badge tone={state === 'champion' ? 'good' : 'plain'}>
    {[state === 'champion' ? 'In use' : capital(state), pinned && 'pinned', weak && 'weak'].filter(Boolean).join(', ')}
  </Badge>
);

export function ModelsPage(): ReactNode {
  const isAdmin = useActor().role === 'admin';
  const health = useApiQuery<ModelHealth>('health/model', { refreshSeconds: 10 });
  const path = withQuery('models', { limit: 10, cursor: useRoute().query.cursor });
  const models = useApiQuery<ListPage<AnyListedModel>>(path, { refreshSeconds: 10 });
  return (
    <Page title="Models" description="How far to trust the warnings, and which model makes them.">
      <Allowed role="admin">
        <Jobs />
      </Allowed>
      <QueryBoundary query={health}>
        {({ backtest, watches }) => (
          <>
            {backtest ? (
              <BacktestCards backtest={backtest} />
            ) : (
              <Card title="Backtest">
                <EmptyState title="No backtest yet">
                  It learns from the past and is tested on what came next.
                </EmptyState>
              </Card>
            )}
            <MonitoringCards watches={watches} />
          </>
        )}
      </QueryBoundary>
      <Card
        title="All models"
        description="A new model goes into use by itself when it passes a test against the one in use."
      >
        <QueryBoundary query={models}>
          {({ items, next }) => (
            <>
              <Table
                label="models"
                rows={items}
                getKey={({ id }) => id}
                empty={
                  <EmptyState title="No model yet">
                    The first is trained by itself, once there is enough history.
                  </EmptyState>
                }
                columns={[
                  ['Model', renderModel],
                  ['State', renderState],
                  ['AUC, still spending', ({ validation }) => decimal(validation?.stillSpendingAuc), 'figure extra'],
                  ['Its test', ({ gate }) => <p className="why">{capital(gate.reason)}</p>, 'extra'],
                  isAdmin && ['Change', renderButtons, 'figure'],
                ]}
              />
              <Pagination next={next} />
            </>
          )}
        </QueryBoundary>
      </Card>
    </Page>
  );
}
