/** Trains a churn model on the stored history, and submits it to the registry as a challenger. */
import type { Progress } from '../../base/progress.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { findModel, loadIncumbent } from '../../registry/jobs.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { churnTasks } from '../tasks.ts';
import { listTransferables } from '../windows/unpack.ts';
import { buildChurnCard, type ChurnCard, type TrainingResult } from './card.ts';
import { loadTrainingHistory, resolveSettings, saveChurnSettings, type TrainingHistory } from './store.ts';
import { submitUnlessWithdrawn } from './submit-jobs.ts';

const runInWorker = workerClient<typeof churnTasks>();

export interface TrainOptions extends Partial<ChurnSettings> {
  progress?: Progress;
}

/** Fits a challenger, which replaces the champion if it passes the gate. */
export async function challengeChampion(
  context: Context,
  settings: ChurnSettings,
  progress?: Progress,
  history?: TrainingHistory,
): Promise<TrainingResult> {
  const { store } = context;
  const incumbent = await loadIncumbent<ChurnModel>(store, settings);
  const { champion } = incumbent;
  progress?.('Reading the history', 0);
  const { markets, through, readAt } = history ?? (await loadTrainingHistory(store, settings));
  const { model, verdict } = await runInWorker(
    'trainChurn',
    { markets, through, settings, champion: champion?.model },
    { progress, transfer: markets.flatMap(listTransferables) },
  );
  const card = buildChurnCard(model, { ...verdict, against: champion?.id }, new Date());
  await submitUnlessWithdrawn(store, { through, readAt }, incumbent, card, model);
  return { ...(await findModel<ChurnCard>(context, card.id)), unchanged: card.id === champion?.id };
}

/** Settings are saved only after they have given a model, so a slip such as --horizon 300 does not stop retraining. */
export async function train(
  context: Context,
  { progress, ...requested }: TrainOptions = {},
  history?: TrainingHistory,
): Promise<TrainingResult> {
  const settings = await resolveSettings(context.store, requested);
  const result = await challengeChampion(context, settings, progress, history);
  await saveChurnSettings(context.store, settings);
  return result;
}
