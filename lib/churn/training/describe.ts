/** Describes churn models in words, for the command line. */
import { formatDecimal, pluralize } from '../../base/format.ts';
import { formatTable } from '../../base/text-table.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { AnyListedModel, ChurnCard, TrainingResult } from './card.ts';

/** A model whose AUC among those still spending is below this has not shown that it is useful. */
const MIN_USEFUL_AUC = 0.6;

/** Completes the sentence "The model gives the chance that…". */
export function describeTarget({ level, task, epsilon, window, horizon }: ChurnSettings): string {
  const outcome = {
    churn: `spends at most ${epsilon}`,
    'spend-up': 'spends more than before',
    'take-rate-up': 'has a higher take rate than before',
  }[task];
  const subject = level === 'unit' ? 'a unit' : 'an advertiser';
  return `${subject} that spent over ${epsilon} in ${pluralize(window, 'day')} ${outcome} in the next ${horizon}`;
}

function describeWeakness({ validation, positives, level }: ChurnCard): string {
  if (validation.split === 'unit') return 'the history is too short to test it on later days';
  if ((validation.stillSpendingAuc ?? 0) < MIN_USEFUL_AUC) {
    return 'it has not shown that it can pick out those still spending';
  }
  return `it had only ${pluralize(positives, level)} with the outcome to learn from`;
}

/** Says what a model predicts, what it learned from, and how far to trust it. */
export function describeModel(card: ChurnCard): string {
  const { id, settings, windows, first_day, last_day, validation, weak, intent } = card;
  const heldOut = validation.split === 'time' ? 'later days' : `${settings.level}s`;
  const stillSpendingAuc = formatDecimal(validation.stillSpendingAuc, 2);
  const overallAuc = formatDecimal(validation.auc, 2);
  return [
    `Model ${id} gives the chance that ${describeTarget(settings)}.`,
    `It learned from ${pluralize(windows, 'window')}, ${first_day} to ${last_day}.`,
    `On ${heldOut} that it had not seen, its AUC was ${stillSpendingAuc} for those still spending and ${overallAuc} for all (0.5 is chance, 1 is perfect).`,
    weak && `This model is weak: ${describeWeakness(card)}. Take its figures as rough.`,
    !intent.found && 'No intent could be identified in this data, so every intent weight is 0.',
  ]
    .filter(Boolean)
    .join('\n');
}

/** Says whether the model that was just trained is now in use, and why. */
export function describeGateOutcome({ state, unchanged, id, gate }: TrainingResult): string {
  if (unchanged) return 'Nothing has changed since the model in use was trained, so it stays.';
  if (state === 'champion') return `The new model is in use: ${gate.reason}.`;
  const cause = gate.passed
    ? 'passed the gate, but the champion is pinned or has just changed'
    : `was refused: ${gate.reason}`;
  return `The new model ${cause}. To use it anyway: adkeep models promote ${id}`;
}

export const renderModelTable = (models: AnyListedModel[]): string =>
  formatTable(
    models.map(({ id, level, task, state, pinned, weak, validation, gate }) => ({
      Model: id,
      Level: level,
      Task: task,
      State: [state, pinned && 'pinned', weak && 'weak'].filter(Boolean).join(', '),
      AUC: formatDecimal(validation?.auc),
      'Still spending': formatDecimal(validation?.stillSpendingAuc),
      Gate: `${gate.passed ? 'passed' : 'refused'}: ${gate.reason}`,
    })),
  );
