/** Finds the scorers in use. They are looked up each time, so a running service follows a promotion at once. */
import { UserError } from '../../base/errors.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { listChampions, loadChampionId } from '../../registry/store.ts';
import { defaultSettings, TASKS } from '../model/settings.ts';
import type { ChurnTarget } from '../training/card.ts';
import { loadChurnModel, resolveSettings } from '../training/store.ts';
import { RULE_ID, type Scorer } from './scorer.ts';

async function loadScorer(store: Store, id: string): Promise<Scorer> {
  const model = await loadChurnModel(store, id);
  return { id, model, settings: model.settings };
}

/** Loads the champion of every churn target, leaving out the models of other features. */
export async function loadChampionScorers(store: Store): Promise<Scorer[]> {
  const champions = (await listChampions(store)).filter((champion) => TASKS.some((task) => task === champion.task));
  return Promise.all(champions.map(({ id }) => loadScorer(store, id)));
}

/** Loads the target's champion. Until the churn task has one, the rule stands in for it. */
export async function loadActiveScorer({ store }: Context, requested: Partial<ChurnTarget> = {}): Promise<Scorer> {
  const { level, task } = defaultSettings(requested.level, requested.task);
  const target = { level, task };
  const id = await loadChampionId(store, target);
  if (id) return loadScorer(store, id);
  if (task === 'churn') return { id: RULE_ID, settings: await resolveSettings(store, target) };
  const command = `adkeep train --level ${level} --task ${task}`;
  throw new UserError('not-found', `There is no ${task} model at the ${level} level yet. Run: ${command}`);
}
