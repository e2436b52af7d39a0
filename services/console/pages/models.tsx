/** The page that shows the models' accuracy, and lets an admin train, promote, pin or roll back a model. */
import type { ReactNode } from 'react';
import type { Progress } from '../../../lib/base/progress.ts';
import type { trainModels } from '../../../lib/calls/model/training-jobs.ts';
import type { ModelHealth } from '../../../lib/churn/monitoring/routes.ts';
import type { AnyListedModel } from '../../../lib/churn/training/card.ts';
import { post, startWork, useApiQuery } from '../api.ts';
import { useHasRole } from '../components/actor.tsx';
import { ActionForm, type FormValues } from '../components/forms.tsx';
import { ActionButton, Badge, Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { PagedTable } from '../components/table.tsx';
import { capital, decimal, time } from '../format.ts';
import { CallBacktestCard, MonitoringCards, UnitBacktestCards } from './model-accuracy.tsx';

const REFRESH_SECONDS = 10;

async function startJob({ verb }: FormValues, onProgress: Progress): Promise<string> {
  if (verb === 'backtest') {
    const { too_little } = await startWork<{ too_little?: string }>('backtest', onProgress);
    return `The backtest has ended. ${too_little ? `Unit churn was not tested. ${too_little}` : ''}`;
  }
  const { calls } = await startWork<Awaited<ReturnType<typeof trainModels>>>('models/train', onProgress);
  return `Training has ended. “All models” shows whether each new model passed its test. ${calls.too_little ?? ''}`;
}

function ModelButtons({ id, state, pinned, rollback_to }: AnyListedModel): ReactNode {
  const button = (verb: string, label: string, confirm?: string): ReactNode => (
    <ActionButton
      key={verb}
      subject={id}
      confirm={confirm}
      action={() => post(`models/${encodeURIComponent(id)}/${verb}`)}
    >
      {label}
    </ActionButton>
  );
  return (
    <div className="row end levers">
      {pinned
        ? button('unpin', 'Unpin')
        : button('pin', 'Pin', `Use ${id} until it is unpinned, whatever is trained later?`)}
      {rollback_to && button('rollback', 'Roll back', `Go back from ${id} to ${rollback_to}?`)}
      {state !== 'champion' && button('promote', 'Promote', `Put ${id} into use now?`)}
    </div>
  );
}

const TASK_NAMES: Record<string, string> = { auction: 'Auction', fall: 'Call list' };

const renderModel = ({ id, level, task, trained_at }: AnyListedModel): ReactNode => (
  <div className="who">
    <b>{TASK_NAMES[task] ?? capital(`${level} ${task}`)}</b>
    <small>{`${id} · ${time(trained_at)}`}</small>
  </div>
);

const renderState = ({ state, pinned, weak }: AnyListedModel): ReactNode => (
  <Badge tone={state === 'champion' ? 'good' : 'plain'}>
    {[state === 'champion' ? 'In use' : capital(state), pinned && 'pinned', weak && 'weak'].filter(Boolean).join(', ')}
  </Badge>
);

export function ModelsPage(): ReactNode {
  const isAdmin = useHasRole('admin');
  return (
    <Page title="Models" description="How far to trust the warnings, and which model makes them.">
      {isAdmin && (
        <ActionForm job="models" action={startJob} buttons={{ train: 'Train now', backtest: 'Run a backtest' }} />
      )}
      <CallBacktestCard />
      <QueryBoundary query={useApiQuery<ModelHealth>('health/model', { refreshSeconds: REFRESH_SECONDS })}>
        {({ backtest, watches }) => (
          <>
            {backtest && <UnitBacktestCards backtest={backtest} />}
            <MonitoringCards watches={watches} />
          </>
        )}
      </QueryBoundary>
      <Card
        title="All models"
        description="A new model goes into use by itself when it passes a test against the one in use."
      >
        <PagedTable<AnyListedModel>
          label="models"
          path="models"
          query={{ limit: 10 }}
          refreshSeconds={REFRESH_SECONDS}
          getKey={({ id }) => id}
          empty={
            <EmptyState title="No model yet">The first is trained by itself, once there is enough history.</EmptyState>
          }
          columns={[
            ['Model', renderModel],
            ['State', renderState],
            ['AUC, still spending', ({ validation }) => decimal(validation?.stillSpendingAuc), 'figure extra'],
            ['Its test', ({ gate }) => <p className="why">{capital(gate.reason)}</p>, 'extra'],
            ['Change', (model) => isAdmin && <ModelButtons {...model} />, 'figure'],
          ]}
        />
      </Card>
    </Page>
  );
}
