/** The card under which the registry keeps a churn model. */
import { formatDay } from '../../base/day.ts';
import { hashModel, type ListedModel, type ModelCard } from '../../registry/models.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Verdict } from './gate.ts';

/** Whom a model scores and what it predicts. Each target has a champion of its own. */
export type ChurnTarget = Pick<ChurnSettings, 'level' | 'task'>;

/** The target that is trained and scored even if nobody asks for it. */
export const UNIT_CHURN: ChurnTarget = { level: 'unit', task: 'churn' };

type ChurnDetails = Pick<
  ChurnModel,
  'settings' | 'windows' | 'positives' | 'validation' | 'threshold' | 'weak' | 'intent'
>;

export type ChurnCard = ModelCard & ChurnTarget & ChurnDetails & { gate: Verdict };

/** An entry in the list of all models, where those of other features have none of the churn details. */
export type AnyListedModel = ListedModel & Partial<ChurnDetails>;

export interface TrainingResult extends ListedModel<ChurnCard> {
  /** Whether the data and the settings gave the champion itself again. */
  unchanged: boolean;
}

export function buildChurnCard(model: ChurnModel, gate: Verdict, trainedAt: Date): ChurnCard {
  const { settings, windows, positives, validation, threshold, weak, intent } = model;
  return {
    id: `${formatDay(model.trainedThrough)}-${hashModel(model)}`,
    level: settings.level,
    task: settings.task,
    trained_at: trainedAt.toISOString(),
    first_day: formatDay(model.trainedFrom),
    last_day: formatDay(model.trainedThrough),
    settings,
    windows,
    positives,
    validation,
    threshold,
    weak,
    intent,
    gate,
  };
}
