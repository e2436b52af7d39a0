/** The promotion gate, which decides whether a challenger may take over from the champion. */
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { mean } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import { bootstrapIntervals } from '../../base/statistics/bootstrap.ts';
import { rankScores } from '../../base/statistics/ranking.ts';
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
const MAX_TEST_DAYS = 14;

/** These settings decide who is scored and what counts as leaving. Models that differ in them cannot be compared. */
const haveSameLabels = (a: ChurnSettings, b: ChurnSettings): boolean =>
  a.epsilon === b.epsilon && a.window === b.window && a.horizon === b.horizon;

/**
 * Tests on the later half of the days whose labels matured after the champion was trained. The challenger trains up to
 * `trainThrough`, so when many days are new it can show what it gains from the earlier half.
 */
export function planGateDays(
  championThrough: Day,
  through: Day,
  horizon: number,
): { testFrom: Day; trainThrough: Day } {
  const testDays = Math.min(MAX_TEST_DAYS, Math.ceil((through - championThrough) / 2));
  const testFrom = through - horizon + 1 - testDays;
  return { testFrom, trainThrough: Math.max(championThrough, testFrom) };
}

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
  'after-refit': 'on the newest days, once it has learned from them',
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
  champion?: ChurnModel;
}

/** Fits a model with the challenger's settings on the labels known by a day. `step` names the fit in a progress bar. */
export type FitChallenger = (through: Day, step?: string) => Promise<ChurnModel>;

async function runGate(
  challenger: ChurnModel,
  { markets, through, champion }: GateInput,
  fit: FitChallenger,
): Promise<Verdict> {
  const { settings } = challenger;
  if (!champion) return { passed: true, reason: 'it is the first model' };
  if (champion.format < challenger.format) return { passed: true, reason: 'the champion is of an older format' };
  if (!haveSameLabels(settings, champion.settings)) {
    return { passed: true, reason: "its epsilon, window or horizon differs, so the champion's labels no longer hold" };
  }
  if (champion.trainedThrough > through)
    return { passed: true, reason: "the champion's last days are no longer stored" };

  const { testFrom, trainThrough } = planGateDays(champion.trainedThrough, through, settings.horizon);
  const windows = chooseTestWindows(buildLabelledWindows(markets, settings, testFrom, through));
  // This twin of the challenger has not seen the test days, which makes the comparison fair.
  const twin = windows && (await fit(trainThrough, 'Testing against the champion').catch(ignoreTooLittleData));
  if (!windows || !twin) return compareOnValidation(challenger, champion);

  const measure = (model: ChurnModel): EvalMetrics => evaluate(predictOutcomes(model, windows));
  const championMetrics = measure(champion);
  const verdict = buildVerdict(measure(twin), championMetrics, 'unseen-days');
  // The model that would be used has learned from the test days too. If that made it worse, something in them is wrong.
  const refitted = buildVerdict(measure(challenger), championMetrics, 'after-refit');
  const test = {
    first_day: formatDay(testFrom),
    last_day: formatDay(through - settings.horizon),
    windows: windows.length,
    positives: windows.filter((window) => window.positive).length,
  };
  return { ...(verdict.passed && !refitted.passed ? refitted : verdict), test };
}

/** For a promise's `catch`: it turns a lack of data into `undefined`, and rethrows any other error. */
export function ignoreTooLittleData(error: unknown): undefined {
  if (!(error instanceof UserError && error.code === 'too-little-data')) throw error;
}

/** Fits a challenger on all of the data, and decides whether it should take over. */
export async function trainChallenger(
  input: GateInput,
  fit: FitChallenger,
): Promise<{ model: ChurnModel; verdict: Verdict }> {
  const model = await fit(input.through);
  return { model, verdict: await runGate(model, input, fit) };
}
