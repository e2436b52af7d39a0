import { formatDay } from '../../base/day.ts';
import { closedDays } from '../../ingest/days/store.ts';
import { putNote, readNote } from '../../platform/clickhouse/key-value.ts';
import type { Ports } from '../../platform/process/context.ts';
import { listModels } from '../../registry/jobs.ts';
import { keptSettings, keyOf } from '../../registry/store.ts';
import { defaultSettings } from '../model/settings.ts';
import { unlessTooLittle } from './gate.ts';
import { challengeChampion, type Training } from './jobs.ts';

/**
 * Challenges each champion once whenever days have closed, since each closed day ripens a day's labels. However many
 * have piled up, that is one training. Unit churn is tried unasked, so the first model comes once there is enough history.
 */
export async function retrainIfDue(ports: Ports): Promise<Training[]> {
  const { store } = ports;
  const days = await closedDays(store);
  if (!days.length) return [];
  const [state, last] = [JSON.stringify(days), formatDay(Math.max(...days.map(({ last }) => last)))];
  const recipes = new Map([defaultSettings(), ...(await keptSettings(store))].map((kept) => [keyOf(kept), kept]));
  const trainings: Training[] = [];
  for (const settings of recipes.values()) {
    const key = `retrained/${keyOf(settings)}`;
    if ((await readNote(store, key)) === state) continue;
    // `adkeep train` may have got there first. A model left waiting may be from a run killed just before it took over.
    const isDone = (await listModels(ports)).some(
      (model) => keyOf(model) === keyOf(settings) && model.last_day === last && model.state !== 'waiting',
    );
    const training = !isDone && (await challengeChampion(ports, settings).catch(unlessTooLittle));
    if (training) trainings.push(training);
    await putNote(store, key, state);
  }
  return trainings;
}
