import { unlessTooLittle } from '../churn/gate.ts';
import { defaultSettings } from '../churn/settings.ts';
import { formatDay } from '../day.ts';
import { closedDays } from '../store/days.ts';
import { keptSettings, keyOf, modelCards } from '../store/models.ts';
import { putNote, readNote } from '../store/notes.ts';
import type { Ports } from './ports.ts';
import { challengeChampion, type Training } from './train.ts';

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
    // `adkeep train` may have got there first.
    const isDone = (await modelCards(store)).some((card) => keyOf(card) === keyOf(settings) && card.last_day === last);
    const training = !isDone && (await challengeChampion(ports, settings).catch(unlessTooLittle));
    if (training) trainings.push(training);
    await putNote(store, key, state);
  }
  return trainings;
}
