/** What `adkeep run` does after its import: it trains a model, scores the latest days and lists whom to call. */
import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { awaitAll } from '../../base/retry.ts';
import type { ChurnSettings } from '../../churn/model/settings.ts';
import { resolveScoringDays, scoreSourceDays } from '../../churn/scoring/jobs.ts';
import { RULE_ID } from '../../churn/scoring/scorer.ts';
import { loadActiveScorer } from '../../churn/scoring/scorer-store.ts';
import {
  loadScoreTotals,
  type NamedScore,
  type ScoreList,
  type ScoreTotals,
  streamScores,
} from '../../churn/scoring/store.ts';
import type { ChurnCard, TrainingResult } from '../../churn/training/card.ts';
import type { TrainOptions } from '../../churn/training/jobs.ts';
import { resolveSettings, saveChurnSettings } from '../../churn/training/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { findModel } from '../../registry/jobs.ts';
import type { ListedModel } from '../../registry/models.ts';
import type { CallList } from '../list/call.ts';
import { loadCallList } from '../list/jobs.ts';
import type { CallTraining } from '../model/card.ts';
import { shareCallPass } from '../model/jobs.ts';
import { startTraining } from '../model/training-jobs.ts';

export interface RunOptions extends TrainOptions {
  /** The length of the call list. */
  limit?: number;
}

export interface RunResult extends ScoreTotals {
  /** The days that were scored, which are the sources' last closed days. */
  days: string[];
  settings: ChurnSettings;
  training: TrainingResult | null;
  /** When there was too little data to train on, this says what was lacking. */
  too_little: string | null;
  call_training: CallTraining;
  /** Null when the rule made the ranking. */
  model: ListedModel<ChurnCard> | null;
  /** The advertisers that are worth a call. The three lists below are of the churn model's own scores. */
  calls: CallList;
  /** Those that are still spending, by spend at risk. For a task other than churn it is everyone, by probability. */
  call_list: NamedScore[];
  /** The likeliest to stop, of those still spending and over the alert threshold. */
  stopping: NamedScore[];
  /** The largest of those that have already gone quiet. */
  quiet: NamedScore[];
}

const DEFAULT_LIST_LENGTH = 15;
const SIDE_LIST_LENGTH = 5;

/** Too little data is no failure for churn, since the rule can rank in the model's place. */
async function tryToTrain(
  training: Promise<TrainingResult>,
  { task }: ChurnSettings,
): Promise<Pick<RunResult, 'training' | 'too_little'>> {
  try {
    return { training: await training, too_little: null };
  } catch (error) {
    if (!(task === 'churn' && error instanceof UserError && error.code === 'too-little-data')) throw error;
    return { training: null, too_little: error.message };
  }
}

export async function trainAndScore(
  context: Context,
  { limit = DEFAULT_LIST_LENGTH, ...options }: RunOptions = {},
): Promise<RunResult> {
  const { store } = context;
  const [days] = await resolveScoringDays(context, {});
  const settings = await resolveSettings(store, options);
  const isChurn = settings.task === 'churn';
  const started = await startTraining(context, options);
  const [attempt, call_training] = await awaitAll([tryToTrain(started.churn, settings), started.calls]);

  let scorer = await loadActiveScorer(context, settings);
  if (scorer.id === RULE_ID) {
    // There is no model to hold the settings, so they are stored for later commands to use.
    await saveChurnSettings(store, settings);
    scorer = { id: RULE_ID, settings };
  }
  options.progress?.('Scoring', 0);
  const scorings = await scoreSourceDays(context, days, scorer, options.progress, shareCallPass(context));
  async function loadTop(list: ScoreList, length = SIDE_LIST_LENGTH): Promise<NamedScore[]> {
    const scores: NamedScore[] = [];
    for await (const batch of streamScores(store, scorings, list, length)) scores.push(...batch);
    return scores;
  }
  const [model, totals, calls, call_list, stopping, quiet] = await Promise.all([
    scorer.model ? findModel<ChurnCard>(context, scorer.id) : null,
    loadScoreTotals(store, scorings),
    loadCallList(context, { limit }),
    loadTop(isChurn ? 'spending' : 'riskiest', limit),
    loadTop('stopping'),
    isChurn ? loadTop('quiet') : [],
  ]);
  return {
    days: [...new Set(days.map(({ day }) => formatDay(day)))].sort(),
    settings: scorings[0].settings,
    ...attempt,
    call_training,
    model,
    ...totals,
    calls,
    call_list,
    stopping,
    quiet,
  };
}
