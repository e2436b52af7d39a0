import { formatDay } from '../../base/day.ts';
import type { Progress } from '../../base/progress.ts';
import type { Ports } from '../../platform/process/context.ts';
import { inWorker } from '../../platform/process/workers.ts';
import { findModel, type ListedChurnModel } from '../../registry/jobs.ts';
import {
  type ChurnCard,
  changeChampion,
  digestOf,
  keepSettings,
  putModel,
  readModel,
  reignsOf,
} from '../../registry/store.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { readPast, settingsFor } from './store.ts';

export interface TrainOptions extends Partial<ChurnSettings> {
  progress?: Progress;
}

export interface Training extends ListedChurnModel {
  /** The data and the settings gave the champion itself again. */
  unchanged: boolean;
}

/** The same data and settings give the same model, and so the same id: training twice changes nothing. */
const idOf = (model: ChurnModel): string => `${formatDay(model.trainedThrough)}-${digestOf(model)}`;

/** Fits a challenger and takes it through the gate. The champion changes last, in one write, so a kill costs nothing. */
export async function challengeChampion(ports: Ports, settings: ChurnSettings, progress?: Progress): Promise<Training> {
  const { store } = ports;
  const past = await reignsOf(store, settings);
  const reign = past.at(-1);
  const champion = reign && (await readModel(store, reign.model));
  progress?.('Reading the history', 0);
  const { model, verdict } = await inWorker(
    'train',
    { ...(await readPast(store, settings)), settings, champion },
    progress,
  );

  const id = idOf(model);
  const unchanged = id === reign?.model;
  if (!unchanged) {
    const { level, task } = settings;
    const { windows, positives, validation, threshold, weak, intent } = model;
    const days = { first_day: formatDay(model.trainedFrom), last_day: formatDay(model.trainedThrough) };
    const figures = { windows, positives, validation, threshold, weak, intent };
    const gate = { ...verdict, against: reign?.model };
    const card: ChurnCard = {
      id,
      level,
      task,
      trained_at: new Date().toISOString(),
      ...days,
      settings,
      ...figures,
      gate,
    };
    await putModel(store, card, model);
    if (verdict.passed && !reign?.pinned) {
      await changeChampion(store, settings, past, { model: id, pinned: false, by: 'gate' });
    }
  }
  return { ...(await findModel<ListedChurnModel>(ports, id)), unchanged };
}

/** Settings are kept only once they have given a model, so a slip such as --horizon 300 does not stop retraining. */
export async function train(ports: Ports, { progress, ...asked }: TrainOptions = {}): Promise<Training> {
  const settings = await settingsFor(ports.store, asked);
  const training = await challengeChampion(ports, settings, progress);
  await keepSettings(ports.store, settings);
  return training;
}
