/** The promotion gate, which decides whether a challenger may take over from the champion. */
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { mean } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import { bootstrapIntervals } from '../../base/statistics/bootstrap.ts';
import { rankScores } from '../../base/statistics/ranking.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { type Outcome, predictOutcomes } from '../backtest/metrics.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { MarketHistory } from '../windows/history.ts';
import { buildLabelledWindows, type LabelledWindow, unitKey } from '../windows/windows.ts';

export interface GateFigures {
  auc: number;
  /** The mean squared error of the probabilities. */
  brier?: number;
}

export interface Verdict {
  passed: boolean;
  /** It is stored with the model, and shown to users as it is. */
  reason: string;
  /** The id of the champion at the time. */
  against?: string;
  /** The days that both were tested on. Without them, the figures are each model's own validation figures. */
  test?: { first_day: string; last_day: string; windows: number; positives: number };
  challenger?: GateFigures;
  champion?: GateFigures;
}

/** Two fits with the same settings differ by about this much. A challenger has seen more days, so it wins a draw. */
const AUC_TOLERANCE = 0.005;
const BRIER_TOLERANCE = 1.05;

/** With fewer windows of either outcome, a comparison is a coin toss. */
const MIN_WINDOWS_PER_CLASS = 10;
/** A whole week of windows is tested, so that every weekday counts once. */
const TEST_DAYS = 7;

/** These settings decide who is scored and what counts as leaving. Models that differ in them cannot be compared. */
const haveSameLabels = (a: ChurnSettings, b: ChurnSettings): boolean =>
  a.epsilon === b.epsilon && a.window === b.window && a.horizon === b.horizon;

/** The champion, as far as planning its challenge needs it. */
type Incumbent = Pick<ChurnModel, 'format' | 'settings' | 'trainedThrough' | 'weak'>;

export type ChallengePlan =
  { test: 'none'; reason: string } | { test: 'validation' } | { test: 'unseen-days'; trainThrough: Day };

/**
 * The challenger learns nothing after `trainThrough`, and the outcomes that it is tested on all fall after that day. So
 * the model that is judged is the one that goes live, and neither it nor the champion has seen any part of them.
 */
export function planChallenge(champion: Incumbent | undefined, settings: ChurnSettings, through: Day): ChallengePlan {
  const uncontested = (reason: string): ChallengePlan => ({ test: 'none', reason });
  if (!champion) return uncontested('it is the first model');
  if (champion.format < FORMAT_VERSIONS.model) return uncontested('the champion is of an older format');
  if (!haveSameLabels(settings, champion.settings)) {
    return uncontested("its epsilon, window or horizon differs, so the champion's labels no longer hold");
  }
  if (champion.trainedThrough > through) return uncontested("the champion's last days are no longer stored");
  const trainThrough = through - settings.horizon - TEST_DAYS + 1;
  return trainThrough < champion.trainedThrough ? { test: 'validation' } : { test: 'unseen-days', trainThrough };
}

/** Scheduled retraining waits until there are days to test on, unless the champion is weak and needs every new day. */
export const isChallengeDue = (champion: Incumbent | undefined, settings: ChurnSettings, through: Day): boolean =>
  champion?.weak === true || planChallenge(champion, settings, through).test !== 'validation';

/** Prefers the windows that are still spending, whose warnings are worth money. Returns nothing if all are too few. */
function chooseTestWindows(windows: LabelledWindow[]): LabelledWindow[] | undefined {
  return [windows.filter((window) => window.stillSpending), windows].find((candidates) => {
    const positives = candidates.filter((window) => window.positive).length;
    return Math.min(positives, candidates.length - positives) >= MIN_WINDOWS_PER_CLASS;
  });
}

interface EvalMetrics extends GateFigures {
  beatsChance?: boolean;
}

function evaluate(outcomes: Outcome[]): EvalMetrics {
  const labels = outcomes.map(({ window }) => window.positive);
  const ranking = rankScores(outcomes.map(({ risk }) => risk));
  const { area } = bootstrapIntervals(
    outcomes.map(({ window }) => unitKey(window)),
    (weights) => ({ area: auc(ranking, labels, weights) }),
  );
  const brier = mean(outcomes.map(({ risk, window }) => (risk - +window.positive) ** 2));
  return { auc: area.value, brier, beatsChance: area.low > 0.5 };
}

/** The results of a comparison, and the data that it can be made on, each with its wording in a verdict. */
const FINDINGS = {
  'ranks-worse': 'it ranks worse than the champion',
  'no-better-than-chance': 'it is no better than chance',
  'worse-calibrated': "its probabilities are further off than the champion's",
  'no-worse': 'it is no worse than the champion',
};
const TEST_SETS = {
  validation: 'on validation, with too few new days to test on',
  'unseen-days': 'on days that neither had seen',
};

export function compareMetrics(challenger: EvalMetrics, champion: EvalMetrics): keyof typeof FINDINGS {
  if (challenger.auc < champion.auc - AUC_TOLERANCE) return 'ranks-worse';
  // When the new labels are noise, both models fail alike, and a draw would let the noise in.
  if (challenger.beatsChance === false) return 'no-better-than-chance';
  if ((challenger.brier ?? 0) > BRIER_TOLERANCE * (champion.brier ?? Infinity)) return 'worse-calibrated';
  return 'no-worse';
}

function buildVerdict(challenger: EvalMetrics, champion: EvalMetrics, testSet: keyof typeof TEST_SETS): Verdict {
  const finding = compareMetrics(challenger, champion);
  const aucs = `AUC ${challenger.auc.toFixed(3)} against ${champion.auc.toFixed(3)}`;
  return {
    passed: finding === 'no-worse',
    reason: `${FINDINGS[finding]} ${TEST_SETS[testSet]} (${aucs})`,
    challenger: { auc: challenger.auc, brier: challenger.brier },
    champion: { auc: champion.auc, brier: champion.brier },
  };
}

/** The fallback, which compares the AUC that each model had on its own validation windows. */
function compareOnValidation(challenger: ChurnModel, champion: ChurnModel): Verdict {
  if (champion.weak && !challenger.weak) return { passed: true, reason: 'the champion is weak, and it is not' };
  const haveSpendingAuc = [challenger, champion].every(({ validation }) => validation.stillSpendingAuc !== null);
  const measure = ({ validation }: ChurnModel): EvalMetrics => ({
    auc: (haveSpendingAuc ? validation.stillSpendingAuc : validation.auc) ?? 0.5,
  });
  return buildVerdict(measure(challenger), measure(champion), 'validation');
}

export interface GateInput {
  markets: MarketHistory[];
  through: Day;
  settings: ChurnSettings;
  champion?: ChurnModel;
}

/** Fits a model with the challenger's settings on the labels known by a day. */
export type FitChallenger = (through: Day) => Promise<ChurnModel>;

function compareOnUnseenDays(challenger: ChurnModel, champion: ChurnModel, windows: LabelledWindow[]): Verdict {
  const measure = (model: ChurnModel): EvalMetrics => evaluate(predictOutcomes(model, windows));
  const test = {
    first_day: formatDay(challenger.trainedThrough),
    last_day: formatDay(challenger.trainedThrough + TEST_DAYS - 1),
    windows: windows.length,
    positives: windows.filter((window) => window.positive).length,
  };
  return { ...buildVerdict(measure(challenger), measure(champion), 'unseen-days'), test };
}

/** For a promise's `catch`: it turns a lack of data into `undefined`, and rethrows any other error. */
export function ignoreTooLittleData(error: unknown): undefined {
  if (!(error instanceof UserError && error.code === 'too-little-data')) throw error;
}

/** Fits a challenger, and decides whether it should take over. */
export async function trainChallenger(
  { markets, through, settings, champion }: GateInput,
  fit: FitChallenger,
): Promise<{ model: ChurnModel; verdict: Verdict }> {
  const plan = planChallenge(champion, settings, through);
  if (plan.test === 'none') return { model: await fit(through), verdict: { passed: true, reason: plan.reason } };
  const incumbent = champion as ChurnModel;
  if (plan.test === 'unseen-days') {
    const windows = chooseTestWindows(buildLabelledWindows(markets, settings, plan.trainThrough, through));
    const model = windows && (await fit(plan.trainThrough).catch(ignoreTooLittleData));
    if (windows && model) return { model, verdict: compareOnUnseenDays(model, incumbent, windows) };
  }
  const model = await fit(through);
  return { model, verdict: compareOnValidation(model, incumbent) };
}
