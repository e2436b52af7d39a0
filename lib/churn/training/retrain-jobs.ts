/** Retrains the churn models as days close. */
import { formatDay } from '../../base/day.ts';
import { isLoadingHistory } from '../../ingest/feeds/jobs.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { listModels, loadIncumbent } from '../../registry/jobs.ts';
import { formatModelKey } from '../../registry/models.ts';
import type { ChurnModel } from '../model/model.ts';
import { hasUnscoredDays } from '../scoring/daily-jobs.ts';
import { loadChampionScorers } from '../scoring/scorer-store.ts';
import type { TrainingResult } from './card.ts';
import { ignoreTooLittleData, isChallengeDue } from './gate.ts';
import { challengeChampion } from './jobs.ts';
import { isTrainedThrough, listRetrainingSettings } from './plan-retraining.ts';
import { listTrainingRanges, loadSavedSettings } from './store.ts';

/** Each closed day matures a day's labels. Every champion is challenged once, however many days have closed. */
export async function retrainIfDue(context: Context): Promise<TrainingResult[]> {
  const { store } = context;
  const ranges = await listTrainingRanges(store);
  if (ranges.length === 0) return [];
  const dataVersion = JSON.stringify(ranges);
  const lastDay = Math.max(...ranges.map(({ last }) => last));
  const results: TrainingResult[] = [];
  for (const settings of listRetrainingSettings(await loadSavedSettings(store))) {
    const key = `retrained/${formatModelKey(settings)}`;
    if ((await readState(store, key)) === dataVersion) continue;
    const { champion } = await loadIncumbent<ChurnModel>(store, settings);
    const isTrained = isTrainedThrough(await listModels(context), settings, formatDay(lastDay));
    if (!isTrained && isChallengeDue(champion?.model, settings, lastDay)) {
      const result = await challengeChampion(context, settings).catch(ignoreTooLittleData);
      if (result) results.push(result);
    }
    await putState(store, key, dataVersion);
  }
  return results;
}

/** The recurring job, which retrains only when a new model could not disturb the alerts. */
export async function retrainOnSchedule(context: ServiceContext): Promise<void> {
  if (!context.settings.retrain) return;
  // A challenger that learned from days that are still unscored would go on to score them with hindsight.
  if (await hasUnscoredDays(context)) return;
  // A first model that arrived half way through a load of history would send alerts about the rest of that history.
  if ((await loadChampionScorers(context.store)).length === 0 && (await isLoadingHistory(context))) return;
  const results = await retrainIfDue(context);
  if (results.length === 0) return;
  context.log.info({ models: results.length }, 'trained');
  context.wake('score-days');
}
