/** What can be done with intent: segments of the market, tags for a unit, and what-if. */
import type { CandidateTag } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { closedDays } from '../../ingest/days/store.ts';
import type { Ports } from '../../platform/process/context.ts';
import { inWorker } from '../../platform/process/workers.ts';
import { scorerInUse } from '../../registry/jobs.ts';
import type { Kind } from '../../registry/store.ts';
import { type Supposition, whatIf } from '../explain/what-if.ts';
import type { Indicator } from '../features/indicators.ts';
import type { ChurnModel, IntentEvidence } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { currentScore, readSubject, type Subject } from '../scoring/live-jobs.ts';
import type { Scorer } from '../scoring/scorer.ts';
import { readSample } from '../training/store.ts';
import { HISTORY_DAYS, NEVER } from '../windows/history.ts';
import { lastDayOf, windowsOn } from '../windows/windows.ts';
import { CONVERSIONS_PER_COST, type Objective, objectiveOf, rankTags } from './recommend.ts';
import type { Segmentation } from './segmentation.ts';

/** A larger market is sampled by advertiser. */
const SAMPLE_UNITS = 4000;
/** The segments are tested on this many of the latest days whose outcomes are known. */
const TEST_DAYS = 10;

function modelOf({ model }: Scorer): ChurnModel {
  if (model) return model;
  throw new UserError('not-found', 'There is no model yet. Run: adkeep train');
}

/** Without intent it has no segments, since those would be made of noise. */
export interface Intents extends Segmentation {
  model: string;
  settings: ChurnSettings;
  evidence: IntentEvidence;
}

export async function intents(
  ports: Ports,
  { segments, ...kind }: Partial<Kind> & { segments?: number } = {},
): Promise<Intents> {
  const scorer = await scorerInUse(ports, kind);
  const model = modelOf(scorer);
  const { level, window, horizon } = model.settings;
  const about = { model: scorer.id, settings: model.settings, evidence: model.intent };
  if (!model.intent.found) return { ...about, segments: [], mean_intent: {}, map: [], explained: 0 };

  const sources = await closedDays(ports.store);
  const markets = [];
  for (const { source, last } of sources) {
    const days = { from: last - horizon - TEST_DAYS - window - HISTORY_DAYS, through: last };
    markets.push(...(await readSample(ports.store, { source, level }, days, SAMPLE_UNITS / sources.length)));
  }
  return { ...about, ...(await inWorker('intents', { markets, model, segments, testDays: TEST_DAYS })) };
}

export interface Recommendation {
  unit_id: string;
  as_of: string;
  /** If not, the objective is conversions per cost, which is nobody's in particular. */
  intent_found: boolean;
  objective: Objective;
  tags: Array<CandidateTag & { score: number }>;
}

export async function recommend(ports: Ports, subject: Subject, tags: CandidateTag[]): Promise<Recommendation> {
  const { unit_id, as_of, intent } = await currentScore(ports, subject);
  const intent_found = Object.values(intent).some((weight) => weight !== 0);
  const objective = intent_found ? objectiveOf(intent) : CONVERSIONS_PER_COST;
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
  /** If not, the answer is how the market responds, and not this advertiser. */
  intent_found: boolean;
  /** Those that can be changed. */
  indicators: Indicator[];
  changes: Supposition;
  actual: Outlook;
  supposed: Outlook;
}

export async function askWhatIf(ports: Ports, subject: Subject, changes: Supposition): Promise<WhatIf> {
  const { market, lastClosed, scorer } = await readSubject(ports, subject);
  const model = modelOf(scorer);
  const [window] = windowsOn(market, lastClosed, model.settings, NEVER, (id) => id === subject.id);
  if (!window) {
    const { epsilon, window: days } = model.settings;
    throw new UserError(
      'not-found',
      `"${subject.id}" has no results to change: it spent at most ${epsilon} in the last ${days} days.`,
    );
  }
  const [actual, supposed] = [{}, changes].map((supposition): Outlook => {
    const { risk, satisfaction, spendAtRisk } = whatIf(model, window, supposition);
    return { risk, satisfaction, spend_at_risk: spendAtRisk };
  });
  const { indicators, intent } = model;
  return {
    unit_id: subject.id,
    as_of: formatDay(lastDayOf(window)),
    intent_found: intent.found,
    indicators,
    changes,
    actual,
    supposed,
  };
}
