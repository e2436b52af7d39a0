/** Trains the call list's model through the registry: on request, and again as days close. */
import type { Level } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { awaitAll } from '../../base/retry.ts';
import { defaultSettings } from '../../churn/model/settings.ts';
import type { TrainingResult } from '../../churn/training/card.ts';
import { type TrainOptions, train } from '../../churn/training/jobs.ts';
import {
  listTrainingRanges,
  loadTrainingHistory,
  resolveSettings,
  type TrainingHistory,
} from '../../churn/training/store.ts';
import { submitUnlessWithdrawn } from '../../churn/training/submit-jobs.ts';
import { listTransferables, type PackedMarket } from '../../churn/windows/unpack.ts';
import { isLoadingHistory } from '../../ingest/feeds/jobs.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { findModel, loadIncumbent } from '../../registry/jobs.ts';
import { formatModelKey } from '../../registry/models.ts';
import { loadChampionId } from '../../registry/store.ts';
import type { callTasks } from '../tasks.ts';
import { buildCallCard, CALL_MODEL, type CallCard, type CallTraining } from './card.ts';
import type { CallModel } from './model.ts';
import { toFallSettings } from './settings.ts';
import { loadCallLevel } from './store.ts';
import type { TrainedCallModel } from './train.ts';

const runInWorker = workerClient<typeof callTasks>();

export async function loadCallLevels(store: Store, markets: PackedMarket[], day: Day): Promise<Map<string, Level>> {
  const levels = new Map<string, Level>();
  for (const source of new Set(markets.map((market) => market.source))) {
    levels.set(source, await loadCallLevel(store, source, day));
  }
  return levels;
}

/** Fits a model on the labels known by `through`, or says what was lacking. It uses up the markets. */
export async function fitInWorker(
  { store, settings }: Context,
  { markets, through }: Pick<TrainingHistory, 'markets' | 'through'>,
  champion?: CallModel,
): Promise<TrainedCallModel | string> {
  const levels = await loadCallLevels(store, markets, through);
  const input = { markets, levels, through, settings: toFallSettings(settings), champion };
  return runInWorker('trainCalls', input, { transfer: markets.flatMap(listTransferables) }).catch((error) => {
    if (error instanceof UserError && error.code === 'too-little-data') return error.message;
    throw error;
  });
}

/** Fits a challenger, which replaces the champion if it passes the gate. */
async function challengeWith(context: Context, history: TrainingHistory): Promise<CallTraining> {
  const incumbent = await loadIncumbent<CallModel>(context.store, CALL_MODEL);
  const trained = await fitInWorker(context, history, incumbent.champion?.model);
  if (typeof trained === 'string') return { model: null, too_little: trained };
  const card = buildCallCard(trained, incumbent.champion?.id, new Date());
  await submitUnlessWithdrawn(context.store, history, incumbent, card, trained.model);
  return { model: await findModel<CallCard>(context, card.id), too_little: null };
}

/** Trains the call list's model alone. */
export async function trainCalls(context: Context): Promise<CallTraining> {
  return challengeWith(context, await loadTrainingHistory(context.store, defaultSettings()));
}

/** Starts to train the churn model and the call list's model side by side, on one read of the history. */
export async function startTraining(
  context: Context,
  options: TrainOptions,
): Promise<{ churn: Promise<TrainingResult>; calls: Promise<CallTraining> }> {
  options.progress?.('Reading the history', 0);
  const history = await loadTrainingHistory(context.store, await resolveSettings(context.store, options));
  // Each worker takes its buffers away from this thread, so one of them needs a copy.
  const copy = structuredClone(history);
  return { churn: train(context, options, history), calls: challengeWith(context, copy) };
}

export async function trainModels(
  context: Context,
  options: TrainOptions,
): Promise<TrainingResult & { calls: CallTraining }> {
  const started = await startTraining(context, options);
  const [churn, calls] = await awaitAll([started.churn, started.calls]);
  return { ...churn, calls };
}

/** The recurring job. Each closed day matures a day's labels, and the champion is challenged once for all new days. */
export async function retrainCalls(context: ServiceContext): Promise<void> {
  const { store, settings } = context;
  if (!settings.retrain) return;
  const ranges = await listTrainingRanges(store);
  const key = `retrained/${formatModelKey(CALL_MODEL)}`;
  const version = JSON.stringify([ranges, toFallSettings(settings)]);
  if (ranges.length === 0 || (await readState(store, key)) === version) return;
  // A first model that arrived half way through a load of history would send alerts about the rest of that history.
  if (!(await loadChampionId(store, CALL_MODEL)) && (await isLoadingHistory(context))) return;
  const { model } = await trainCalls(context);
  await putState(store, key, version);
  if (model) context.wake('score-days');
}
