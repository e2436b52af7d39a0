/** Whether a challenger may take over from the champion. */
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { mean } from '../../base/numbers.ts';
import { auc, rank, withIntervals } from '../../base/statistics/classification.ts';
import { type Outcome, outcomesOf } from '../backtest/figures.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Market } from '../windows/history.ts';
import { type LabelledWindow, labelledWindows, unitOf } from '../windows/windows.ts';

export interface GateFigures {
  auc: number;
  /** The mean squared error of the probabilities. */
  brier?: number;
}

export interface Verdict {
  passed: boolean;
  reason: string;
  /** The champion at the time. */
  against?: string;
  /** The days that both were tested on. Without them, the figures are each model's own validation figures. */
  test?: { first_day: string; last_day: string; windows: number; positives: number };
  challenger?: GateFigures;
  champion?: GateFigures;
}

/** Two fits of one recipe differ by about this much. A challenger has seen more days, so it wins a draw. */
const AUC_TOLERANCE = 0.005;
const BRIER_TOLERANCE = 1.05;

/** With fewer windows of either outcome, a comparison is a coin toss. */
const FEWEST_OF_EACH = 10;
const LONGEST_TEST_DAYS = 14;

/** These settings decide who is scored and what counts as leaving. Models that differ in them cannot be compared. */
const askTheSame = (a: ChurnSettings, b: ChurnSettings): boolean =>
  a.epsilon === b.epsilon && a.window === b.window && a.horizon === b.horizon;

/**
 * The later half of the days that got their labels after the champion was trained. The challenger may learn up to
 * `learnThrough`, so where many days are new it has the earlier half to show what it gains from them.
 */
function gateDays(championThrough: Day, through: Day, horizon: number): { testFrom: Day; learnThrough: Day } {
  const testDays = Math.min(LONGEST_TEST_DAYS, Math.ceil((through - championThrough) / 2));
  const testFrom = through - horizon + 1 - testDays;
  return { testFrom, learnThrough: Math.max(championThrough, testFrom) };
}

/** Those still spending, since their warnings are worth money; else all; else nothing, when even those are too few. */
function testWindows(windows: LabelledWindow[]): LabelledWindow[] | undefined {
  return [windows.filter((window) => window.stillSpending), windows].find((some) => {
    const positives = some.filter((window) => window.positive).length;
    return Math.min(positives, some.length - positives) >= FEWEST_OF_EACH;
  });
}

interface Showing extends GateFigures {
  beatsChance?: boolean;
}

function showingOf(outcomes: Outcome[]): Showing {
  const labels = outcomes.map(({ window }) => window.positive);
  const ranking = rank(outcomes.map(({ risk }) => risk));
  const { area } = withIntervals(
    outcomes.map(({ window }) => unitOf(window)),
    (weights) => ({ area: auc(ranking, labels, weights) }),
  );
  const brier = mean(outcomes.map(({ risk, window }) => (risk - +window.positive) ** 2));
  return { auc: area.value, brier, beatsChance: area.low > 0.5 };
}

/** `where` names the days on which the two were measured. */
function compare({ beatsChance = true, ...challenger }: Showing, { auc, brier }: Showing, where: string): Verdict {
  const verdict = (passed: boolean, finding: string): Verdict => {
    const reason = `${finding} ${where} (AUC ${challenger.auc.toFixed(3)} against ${auc.toFixed(3)})`;
    return { passed, reason, challenger, champion: { auc, brier } };
  };
  if (challenger.auc < auc - AUC_TOLERANCE) return verdict(false, 'it ranks worse than the champion');
  // When the new labels are noise, both models fail alike, and a draw would let the noise in.
  if (!beatsChance) return verdict(false, 'it is no better than chance');
  if ((challenger.brier ?? 0) > BRIER_TOLERANCE * (brier ?? Infinity)) {
    return verdict(false, "its probabilities are further off than the champion's");
  }
  return verdict(true, 'it is no worse than the champion');
}

/** Each model's own figures come from the latest days that it held out while it learned. */
function compareOnValidation(challenger: ChurnModel, champion: ChurnModel): Verdict {
  if (champion.weak && !challenger.weak) return { passed: true, reason: 'the champion is weak, and it is not' };
  const isMeasured = [challenger, champion].every(({ validation }) => validation.stillSpendingAuc !== null);
  const showing = ({ validation }: ChurnModel): Showing => ({
    auc: (isMeasured ? validation.stillSpendingAuc : validation.auc) ?? 0.5,
  });
  return compare(showing(challenger), showing(champion), 'on validation, with too few new days to test on');
}

export interface Contest {
  markets: Market[];
  through: Day;
  champion?: ChurnModel;
}

/** Fits the challenger's recipe on the labels known by a day. `step` names the fit in a progress bar. */
export type Fit = (through: Day, step?: string) => Promise<ChurnModel>;

async function judge(challenger: ChurnModel, { markets, through, champion }: Contest, fit: Fit): Promise<Verdict> {
  const { settings } = challenger;
  if (!champion) return { passed: true, reason: 'it is the first model' };
  if (champion.format < challenger.format) return { passed: true, reason: 'the champion is of an older format' };
  if (!askTheSame(settings, champion.settings)) {
    return { passed: true, reason: "its epsilon, window or horizon differs, so the champion's labels no longer hold" };
  }
  if (champion.trainedThrough > through)
    return { passed: true, reason: "the champion's last days are no longer stored" };

  const { testFrom, learnThrough } = gateDays(champion.trainedThrough, through, settings.horizon);
  const windows = testWindows(labelledWindows(markets, settings, testFrom, through));
  const trial = windows && (await fit(learnThrough, 'Testing against the champion').catch(unlessTooLittle));
  if (!windows || !trial) return compareOnValidation(challenger, champion);

  const showing = (model: ChurnModel): Showing => showingOf(outcomesOf(model, windows));
  const toBeat = showing(champion);
  const verdict = compare(showing(trial), toBeat, 'on days that neither had seen');
  // The model that would be used has learned from the test days too. If that made it worse, something in them is wrong.
  const refitted = compare(showing(challenger), toBeat, 'on the newest days, once it has learned from them');
  const test = {
    first_day: formatDay(testFrom),
    last_day: formatDay(through - settings.horizon),
    windows: windows.length,
    positives: windows.filter((window) => window.positive).length,
  };
  return { ...(verdict.passed && !refitted.passed ? refitted : verdict), test };
}

export function unlessTooLittle(error: unknown): undefined {
  if (!(error instanceof UserError && error.code === 'too-little-data')) throw error;
}

/** A model fitted on everything, and whether it should take over. */
export async function challenge(contest: Contest, fit: Fit): Promise<{ model: ChurnModel; verdict: Verdict }> {
  const model = await fit(contest.through);
  return { model, verdict: await judge(model, contest, fit) };
}
