/** Decides which settings a training uses, and which targets are retrained. */
import { formatModelKey, type ListedModel } from '../../registry/models.ts';
import { type ChurnSettings, defaultSettings } from '../model/settings.ts';
import type { ChurnTarget } from './card.ts';

/**
 * Takes each setting from the request, or else from those saved for the target, or else from the defaults. The target
 * itself is never taken from an earlier request, so a command without options always means unit churn.
 */
export function mergeSettings(requested: Partial<ChurnSettings>, saved: ChurnSettings[]): ChurnSettings {
  const defaults = defaultSettings(requested.level, requested.task);
  const previous = saved.find((settings) => formatModelKey(settings) === formatModelKey(defaults));
  const names = Object.keys(defaults) as (keyof ChurnSettings)[];
  const entries = names.map((name) => [name, requested[name] ?? previous?.[name] ?? defaults[name]]);
  return Object.fromEntries(entries) as ChurnSettings;
}

/** Lists one set of settings for each target. Unit churn is always there, so the first model needs no command. */
export function listRetrainingSettings(saved: ChurnSettings[]): ChurnSettings[] {
  const byTarget = new Map([defaultSettings(), ...saved].map((settings) => [formatModelKey(settings), settings]));
  return [...byTarget.values()];
}

/**
 * Whether the target already has a model trained through this day, for example by `adkeep train`. A waiting model does
 * not count, because its trainer may have been killed just before promoting it.
 */
export const isTrainedThrough = (models: ListedModel[], target: ChurnTarget, lastDay: string): boolean =>
  models.some(
    (model) =>
      formatModelKey(model) === formatModelKey(target) && model.last_day === lastDay && model.state !== 'waiting',
  );
