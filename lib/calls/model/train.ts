/** Trains a challenger for the call list, and decides whether it may take over. */
import { at, groupBy, isEqual } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { formatDecimal } from '../../base/format.ts';
import { indices, mean } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import { type CallHistory, drawExamples, type Examples } from './examples.ts';
import { findFold, fitCallModel } from './fit.ts';
import { type CallModel, predict } from './model.ts';
import type { FallSettings } from './settings.ts';
import { countClosedDays, listTrainableSettings, MIN_MODEL_DAYS } from './tiers.ts';

/** How well some risks foretold the falls. */
export interface Figures {
  auc: number;
  /** The mean squared error of the probabilities. */
  brier: number;
}

export interface TrainedCallModel {
  model: CallModel;
  examples: number;
  /** Each advertiser is judged by the member that never saw it. */
  validation: Figures & { rule_auc: number };
  verdict: { passed: boolean; reason: string };
}

/** A model needs this many different advertisers that fell, and as many that did not. */
const MIN_ADVERTISERS_PER_CLASS = 8;

/** Two fits differ by about this much. A challenger has seen more days, so it wins a draw. */
const AUC_TOLERANCE = 0.02;
const BRIER_TOLERANCE = 1.1;
const MIN_AUC = 0.55;

export function judgeChallenger(challenger: Figures, ruleAuc: number, champion?: Figures): TrainedCallModel['verdict'] {
  const rivalAuc = champion?.auc ?? ruleAuc;
  const rival = champion ? 'the champion' : 'the biggest drop so far';
  const against = (other: number): string => `(AUC ${formatDecimal(challenger.auc)} against ${formatDecimal(other)})`;
  const refuse = (reason: string) => ({ passed: false, reason });
  if (!(challenger.auc >= MIN_AUC)) return refuse(`it is no better than chance ${against(0.5)}`);
  if (challenger.auc < rivalAuc - AUC_TOLERANCE) return refuse(`it ranks worse than ${rival} ${against(rivalAuc)}`);
  if (champion && challenger.brier > BRIER_TOLERANCE * champion.brier) {
    return refuse("its probabilities are further off than the champion's");
  }
  return {
    passed: true,
    reason: `it is no worse than ${rival} on advertisers that it had not seen ${against(rivalAuc)}`,
  };
}

function hasEnoughOutcomes({ examples }: Examples): boolean {
  const count = (fell: boolean): number =>
    new Set(examples.filter(({ outcome }) => outcome?.fell === fell).map(({ id }) => id)).size;
  return Math.min(count(true), count(false)) >= MIN_ADVERTISERS_PER_CLASS;
}

function trainOn(drawn: Examples, settings: FallSettings, through: Day, champion?: CallModel): TrainedCallModel {
  const { examples, features } = drawn;
  const folds = examples.map(({ id }) => findFold(id));
  const keepLabelled = <Value>(values: Value[]): Value[] => values.filter((_, row) => examples[row].outcome);
  const labels = keepLabelled(examples.map(({ outcome }) => Number(outcome?.fell)));
  const foldsOfLabels = keepLabelled(folds);
  // Each member has an offset of its own, so the AUC compares only examples of the same fold.
  const labelledFolds = Object.values(groupBy(indices(labels.length), (row) => foldsOfLabels[row]));
  function measureAuc(scores: number[]): number {
    const aucs = labelledFolds.map((rows) => auc(at(scores, rows), at(labels, rows)));
    return mean(aucs.filter((value) => !Number.isNaN(value)));
  }
  function measure(model: CallModel): Figures {
    const risks = keepLabelled(predict(model, features, folds).map(({ risk }) => risk));
    return { auc: measureAuc(risks), brier: mean(risks.map((risk, row) => (risk - labels[row]) ** 2)) };
  }
  const model = fitCallModel(drawn, settings, through);
  const validation = { ...measure(model), rule_auc: measureAuc(keepLabelled(examples.map((one) => one.dropSoFar))) };
  // A champion with another horizon or size of fall answers another question, so the two cannot be compared.
  const isComparable = champion && isEqual(champion.settings, settings) && champion.trainedThrough <= through;
  const verdict = judgeChallenger(validation, validation.rule_auc, isComparable ? measure(champion) : undefined);
  return { model, examples: labels.length, validation, verdict };
}

/**
 * Trains on the labels that are known by `through`, with the longest horizon that they allow. If the gate refuses that,
 * a shorter one has more labels to learn from, and is tried unless the champion already looks further ahead.
 */
export async function trainCallModel(
  histories: CallHistory[],
  requested: FallSettings,
  through: Day,
  champion?: CallModel,
): Promise<TrainedCallModel> {
  const closedDays = countClosedDays(histories, through);
  const candidates = listTrainableSettings(requested, closedDays);
  let refused: TrainedCallModel | undefined;
  for (const settings of candidates) {
    const drawn = drawExamples(histories, settings, through);
    if (!hasEnoughOutcomes(drawn)) continue;
    const trained = trainOn(drawn, settings, through, champion);
    if (trained.verdict.passed || isEqual(champion?.settings, settings)) return trained;
    refused ??= trained;
  }
  if (refused) return refused;
  const lack =
    candidates.length === 0
      ? `${MIN_MODEL_DAYS} closed days, and there are ${closedDays}`
      : `at least ${MIN_ADVERTISERS_PER_CLASS} whose spend fell and ${MIN_ADVERTISERS_PER_CLASS} whose spend held`;
  throw new UserError('too-little-data', `The call list's model needs ${lack}.`);
}
