/** From stored reports to the list of whom to call: what `run` does after its import. */

import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import type { ChurnSettings } from '../../churn/model/settings.ts';
import { daysToScore, scoreList } from '../../churn/scoring/jobs.ts';
import { RULE } from '../../churn/scoring/scorer.ts';
import { type List, type NamedScore, type ScoreTotals, scoreTotals, streamScores } from '../../churn/scoring/store.ts';
import { type Training, type TrainOptions, train } from '../../churn/training/jobs.ts';
import { settingsFor } from '../../churn/training/store.ts';
import type { Ports } from '../../platform/process/context.ts';
import { findModel, type ListedChurnModel, scorerInUse } from '../../registry/jobs.ts';
import { keepSettings } from '../../registry/store.ts';

export interface RunOptions extends TrainOptions {
  /** The length of the call list. */
  limit?: number;
}

export interface CallList extends ScoreTotals {
  /** The days scored: each source's last closed one. */
  days: string[];
  settings: ChurnSettings;
  training: Training | null;
  /** What was too little, when nothing could be trained. */
  too_little: string | null;
  /** Null when the rule made the ranking. */
  model: ListedChurnModel | null;
  /** Those still spending, by spend at risk; for a task other than churn, everyone by probability. */
  call_list: NamedScore[];
  /** The likeliest to stop, of those still spending and over the alert threshold. */
  stopping: NamedScore[];
  /** The largest of those that have already gone quiet. */
  quiet: NamedScore[];
}

const SHORT_LIST = 5;

export async function trainAndScore(ports: Ports, { limit = 15, ...options }: RunOptions = {}): Promise<CallList> {
  const { store } = ports;
  const [days] = await daysToScore(ports, {});
  const settings = await settingsFor(store, options);
  const isChurn = settings.task === 'churn';
  const outcome = await train(ports, options).then(
    (training) => ({ training, too_little: null }),
    (error) => {
      if (!(isChurn && error instanceof UserError && error.code === 'too-little-data')) throw error;
      return { training: null, too_little: error.message };
    },
  );

  let scorer = await scorerInUse(ports, settings);
  if (scorer.id === RULE) {
    await keepSettings(store, settings);
    scorer = { id: RULE, settings };
  }
  const scorings = await scoreList(ports, days, scorer, options.progress);
  async function top(list: List, length: number): Promise<NamedScore[]> {
    const scores: NamedScore[] = [];
    for await (const batch of streamScores(store, scorings, list, length)) scores.push(...batch);
    return scores;
  }
  const [call_list, stopping, quiet] = await Promise.all([
    top(isChurn ? 'spending' : 'riskiest', limit),
    top('stopping', SHORT_LIST),
    isChurn ? top('quiet', SHORT_LIST) : [],
  ]);
  return {
    days: [...new Set(days.map(({ day }) => formatDay(day)))].sort(),
    settings: scorings[0].settings,
    ...outcome,
    model: scorer.model ? await findModel(ports, scorer.id) : null,
    ...(await scoreTotals(store, scorings)),
    call_list,
    stopping,
    quiet,
  };
}
