/** Answers questions about intent from the stored data: a market's segments, the best tags for a unit, and what-ifs. */
import type { CandidateTag } from '../../../schemas/generated.ts';
import { formatDay, NEVER } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import type { Progress } from '../../base/progress.ts';
import { cacheUntilRevised } from '../../ingest/days/cache-store.ts';
import { listClosedRanges } from '../../ingest/days/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { type WhatIfChanges, whatIf } from '../explain/what-if.ts';
import type { Indicator } from '../features/indicators.ts';
import type { ChurnModel, IntentEvidence } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Scorer } from '../scoring/scorer.ts';
import { loadActiveScorer } from '../scoring/scorer-store.ts';
import { computeCurrentScore, loadSubject, type Subject } from '../scoring/subject-jobs.ts';
import type { churnTasks } from '../tasks.ts';
import type { ChurnTarget } from '../training/card.ts';
import { loadSample } from '../training/store.ts';
import { HISTORY_DAYS } from '../windows/history.ts';
import { listTransferables } from '../windows/unpack.ts';
import { buildWindows, lastKnownDay } from '../windows/windows.ts';
import { CONVERSIONS_PER_COST, type Objective, rankTags, toObjective } from './recommend.ts';
import type { Segmentation } from './segmentation.ts';

/** A larger market is sampled by advertiser. */
const SAMPLE_UNITS = 4000;
/** The segments are tested on this many of the latest days whose outcomes are known. */
const TEST_DAYS = 10;

function requireModel({ model }: Scorer): ChurnModel {
  if (model) return model;
  throw new UserError('not-found', 'There is no model yet.', 'adkeep train');
}

/** If no intent was found there are no segments, because they would be made of noise. */
export interface Intents extends Segmentation {
  model: string;
  settings: ChurnSettings;
  evidence: IntentEvidence;
}

async function findSegments(
  { store }: Context,
  model: ChurnModel,
  segments?: number,
  progress?: Progress,
): Promise<Segmentation> {
  const { level, window, horizon } = model.settings;
  progress?.('Reading the history', 0);
  const sources = await listClosedRanges(store);
  const markets = [];
  for (const { source, last } of sources) {
    const days = { from: last - horizon - TEST_DAYS - window - HISTORY_DAYS, through: last };
    markets.push(...(await loadSample(store, { source, level }, days, SAMPLE_UNITS / sources.length)));
  }
  progress?.('Finding segments', 0.2);
  const input = { markets, model, segments, testDays: TEST_DAYS };
  const runInWorker = workerClient<typeof churnTasks>();
  return runInWorker('segmentIntents', input, { transfer: markets.flatMap(listTransferables) });
}

const cachedSegmentation = cacheUntilRevised<Segmentation>();

export async function computeIntents(
  context: Context,
  { segments, progress, ...target }: Partial<ChurnTarget> & { segments?: number; progress?: Progress } = {},
): Promise<Intents> {
  const scorer = await loadActiveScorer(context, target);
  const model = requireModel(scorer);
  const about = { model: scorer.id, settings: model.settings, evidence: model.intent };
  if (!model.intent.found) return { ...about, segments: [], mean_intent: {}, map: [], explained: 0 };
  const find = () => findSegments(context, model, segments, progress);
  return { ...about, ...(await cachedSegmentation(context.store, [scorer.id, segments], find)) };
}

export interface Recommendation {
  unit_id: string;
  as_of: string;
  /** If this is false, the objective is the generic one of conversions per cost. */
  intent_found: boolean;
  objective: Objective;
  tags: Array<CandidateTag & { score: number }>;
}

export async function recommend(context: Context, subject: Subject, tags: CandidateTag[]): Promise<Recommendation> {
  const { unit_id, as_of, intent } = await computeCurrentScore(context, subject);
  const intent_found = Object.values(intent).some((weight) => weight !== 0);
  const objective = intent_found ? toObjective(intent) : CONVERSIONS_PER_COST;
  return { unit_id, as_of, intent_found, objective, tags: rankTags(objective, tags) };
}

interface Outlook {
  /** The calibrated chance of the task's outcome. */
  risk: number;
  satisfaction: number;
  spend_at_risk: number;
}

export interface WhatIf {
  unit_id: string;
  as_of: string;
  /** If this is false, the answer shows how the whole market responds, not this advertiser. */
  intent_found: boolean;
  /** The indicators that can be changed. */
  indicators: Indicator[];
  changes: WhatIfChanges;
  actual: Outlook;
  supposed: Outlook;
}

export async function computeWhatIf(context: Context, subject: Subject, changes: WhatIfChanges): Promise<WhatIf> {
  const { market, lastClosed, scorer } = await loadSubject(context, subject);
  const model = requireModel(scorer);
  const [window] = buildWindows(market, lastClosed, model.settings, NEVER, (id) => id === subject.id);
  if (!window) {
    const { epsilon, window: days } = model.settings;
    throw new UserError(
      'not-found',
      `"${subject.id}" has no results to change: it spent at most ${epsilon} in the last ${days} days.`,
    );
  }
  const predictOutlook = (applied: WhatIfChanges): Outlook => {
    const { risk, satisfaction, spendAtRisk } = whatIf(model, window, applied);
    return { risk, satisfaction, spend_at_risk: spendAtRisk };
  };
  const { indicators, intent } = model;
  return {
    unit_id: subject.id,
    as_of: formatDay(lastKnownDay(window)),
    intent_found: intent.found,
    indicators,
    changes,
    actual: predictOutlook({}),
    supposed: predictOutlook(changes),
  };
}
