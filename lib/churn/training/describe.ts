/** Models, in words. */

import { decimal, plural } from '../../base/format.ts';
import { table } from '../../base/text-table.ts';
import type { ListedChurnModel, ListedModel } from '../../registry/jobs.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Training } from './jobs.ts';

/** What the probability is of. */
export function question({ level, task, epsilon, window, horizon }: ChurnSettings): string {
  const outcome = {
    churn: `spends at most ${epsilon}`,
    'spend-up': 'spends more than before',
    'take-rate-up': 'has a higher take rate than before',
  }[task];
  const who = level === 'unit' ? 'a unit' : 'an advertiser';
  return `${who} that spent over ${epsilon} in ${plural(window, 'day')} ${outcome} in the next ${horizon}`;
}

/** How far to trust it. */
export function trust(model: ListedChurnModel): string {
  const { id, settings, windows, first_day, last_day, validation, weak, positives, intent } = model;
  const heldOut =
    validation.split === 'time' ? 'later days that it had not seen' : `${settings.level}s that it had not seen`;
  const doubt =
    validation.split === 'unit'
      ? 'the history is too short to test it on later days'
      : (validation.stillSpendingAuc ?? 0) < 0.6
        ? 'it has not shown that it can pick out those still spending'
        : `it had only ${plural(positives, settings.level)} with the outcome to learn from`;
  return [
    `Model ${id} gives the chance that ${question(settings)}.`,
    `It learned from ${plural(windows, 'window')}, ${first_day} to ${last_day}.`,
    `On ${heldOut}, its AUC was ${decimal(validation.stillSpendingAuc, 2)} for those still spending and ${decimal(validation.auc, 2)} for all (0.5 is chance, 1 is perfect).`,
    weak && `This model is weak: ${doubt}. Take its figures as rough.`,
    !intent.found && 'No intent could be identified in this data, so every intent weight is 0.',
  ]
    .filter(Boolean)
    .join('\n');
}

export function outcome({ state, unchanged, id, gate }: Training): string {
  if (unchanged) return 'Nothing has changed since the model in use was trained, so it stays.';
  if (state === 'champion') return `The new model is in use: ${gate.reason}.`;
  const cause = gate.passed
    ? 'passed the gate, but the champion is pinned or has just changed'
    : `was refused: ${gate.reason}`;
  return `The new model ${cause}. To use it anyway: adkeep models promote ${id}`;
}

export const modelTable = (models: ListedModel[]): string =>
  table(
    models.map(({ id, level, task, state, pinned, weak, validation, gate }) => ({
      Model: id,
      Level: level,
      Task: task,
      State: [state, pinned && 'pinned', weak && 'weak'].filter(Boolean).join(', '),
      AUC: decimal(validation?.auc),
      'Still spending': decimal(validation?.stillSpendingAuc),
      Gate: `${gate.passed ? 'passed' : 'refused'}: ${gate.reason}`,
    })),
  );
