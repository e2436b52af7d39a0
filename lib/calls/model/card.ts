/** The card under which the registry keeps a call model, and how it is described. */
import { formatDay } from '../../base/day.ts';
import { formatDecimal, formatPercent, pluralize } from '../../base/format.ts';
import { hashModel, type ListedModel, type ModelCard, type ModelKey } from '../../registry/models.ts';
import type { CallModel } from './model.ts';
import type { FallSettings } from './settings.ts';
import type { TrainedCallModel } from './train.ts';

/** One model serves every source, including those whose calls are about units. */
export const CALL_MODEL: ModelKey = { level: 'advertiser', task: 'fall' };

export interface CallCard extends ModelCard, Pick<TrainedCallModel, 'examples' | 'validation'> {
  fall: FallSettings;
}

export const computeModelId = (model: CallModel): string => `${formatDay(model.trainedThrough)}-${hashModel(model)}`;

export function buildCallCard(trained: TrainedCallModel, against: string | undefined, trainedAt: Date): CallCard {
  const { model, examples, validation, verdict } = trained;
  return {
    id: computeModelId(model),
    ...CALL_MODEL,
    trained_at: trainedAt.toISOString(),
    first_day: formatDay(model.trainedFrom),
    last_day: formatDay(model.trainedThrough),
    fall: model.settings,
    examples,
    validation,
    gate: { ...verdict, against },
  };
}

/** One of the two is null. */
export interface CallTraining {
  model: ListedModel<CallCard> | null;
  /** When there was too little data to train on, this says what was lacking. */
  too_little: string | null;
}

export function describeCallTraining({ model, too_little }: CallTraining): string {
  if (!model) return `${too_little} Until then, the list is by the biggest drop so far.`;
  const { id, fall, examples, first_day, last_day, validation, gate, state } = model;
  const outcome = `spend falls by over ${formatPercent(fall.fallShare)} in the next ${fall.horizon} days`;
  const aucs = `${formatDecimal(validation.auc, 2)}, against ${formatDecimal(validation.rule_auc, 2)}`;
  const obstacle = gate.passed ? 'the champion is pinned or has just changed' : gate.reason;
  if (state !== 'champion') {
    return `A new model of falls is not in use: ${obstacle}.\nTo use it anyway: adkeep models promote ${id}`;
  }
  return [
    `Model ${id} makes the call list. It gives the chance that ${outcome}.`,
    `It learned from ${pluralize(examples, 'example')}, ${first_day} to ${last_day}.`,
    `On spenders that it had not seen, its AUC was ${aucs} for the biggest drop so far.`,
  ].join('\n');
}
