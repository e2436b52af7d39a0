/** Calibrates trained networks, measures them on the validation windows, and chooses the alert threshold. */
import { sumBy, uniq } from 'es-toolkit';
import { sampleEvenly } from '../../base/collections.ts';
import { indices } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import {
  type Calibration,
  calibrateRisk,
  findBestAlertShare,
  fitPlattScaling,
  type PlattScaling,
} from '../model/calibration.ts';
import { RISK, RISK_WIDTH } from '../model/dspn.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Dataset } from './dataset.ts';
import { computeMeanIntent, testIntentEvidence } from './intent-evidence.ts';
import { countUnits, type Split } from './samples.ts';
import { getWeight, type Sample } from './thinning.ts';
import type { Snapshot } from './train-network.ts';

/** A "position" below is an index into `evalRows`, and so into each trained network's outputs. */
interface ValidationInput {
  windows: Sample[];
  dataset: Dataset;
  split: Split;
  evalRows: Uint32Array;
  settings: ChurnSettings;
}

/** Below this threshold an alert is wrong nineteen times in twenty, whatever the F1 score says. */
const MIN_THRESHOLD = 0.05;
/** The threshold when the best F1 score comes from flagging nothing. */
const DEFAULT_THRESHOLD = 0.5;
/** The threshold is fitted to the units that are still spending, if at least this many of them had the outcome. */
const MIN_SPENDING_POSITIVES = 3;
const MAX_CALIBRATION_TRAIN_ROWS = 5000;

/** Each trained network is run on the validation windows, and then on a sample of the training windows. */
export const chooseEvalRows = ({ validationRows, trainRows }: Split): Uint32Array =>
  Uint32Array.from(validationRows.concat(sampleEvenly(trainRows, MAX_CALIBRATION_TRAIN_ROWS)));

const meanLogit = (networks: Snapshot[], position: number, output: number): number =>
  sumBy(networks, ({ outputs }) => outputs.risks[position * RISK_WIDTH + output]) / networks.length;

/**
 * Platt scaling corrects the under-confidence that input noise causes. It may use windows that the networks trained on,
 * because heavy noise and few epochs leave them hardly overfitted.
 */
function calibrate(networks: Snapshot[], { windows, dataset, evalRows }: ValidationInput): Calibration {
  const fitOn = (output: number, includes: (window: Sample) => boolean): PlattScaling =>
    fitPlattScaling(
      indices(evalRows.length)
        .filter((position) => includes(windows[evalRows[position]]))
        .map((position) => ({
          logit: meanLogit(networks, position, output),
          target: dataset.targets[evalRows[position] * RISK_WIDTH + output],
          weight: dataset.lossWeights[evalRows[position] * RISK_WIDTH + output],
        })),
    );
  return {
    spending: fitOn(RISK.outcome, (window) => window.stillSpending),
    quiet: fitOn(RISK.outcome, (window) => !window.stillSpending),
    lost: fitOn(RISK.lostShare, () => true),
  };
}

interface Example {
  position: number;
  window: Sample;
  /** The probability of the outcome, from the networks that never saw the window, and from the model's own members. */
  heldOutRisk: number;
  modelRisk: number;
}

/** Repeats each example as often as its weight says, which undoes the thinning. */
const repeatByWeight = (examples: Example[]): Example[] =>
  examples.flatMap((example) => Array<Example>(getWeight(example.window)).fill(example));

const listHeldOutRisks = (examples: Example[]): number[] => examples.map(({ heldOutRisk }) => heldOutRisk);
const listLabels = (examples: Example[]): boolean[] => examples.map(({ window }) => window.positive);
const computeAuc = (examples: Example[]): number | null =>
  auc(listHeldOutRisks(examples), listLabels(examples)) || null;

/** The held-out risks say what share of the windows to flag, and the threshold is the model's own risk at that share. */
function chooseThreshold(examples: Example[]): number {
  const share = findBestAlertShare(listHeldOutRisks(examples), listLabels(examples));
  const descending = Float64Array.from(examples, ({ modelRisk }) => modelRisk)
    .sort()
    .reverse();
  const flagged = Math.round(share * examples.length);
  return Math.max(MIN_THRESHOLD, descending[flagged - 1] ?? DEFAULT_THRESHOLD);
}

/** `members` are the model's own networks, and `validators` are the same networks before they saw the validation windows. */
export function validate(
  members: Snapshot[],
  validators: Snapshot[],
  input: ValidationInput,
): Pick<ChurnModel, 'calibration' | 'threshold' | 'validation' | 'intent' | 'meanIntent'> {
  const { windows, dataset, split, evalRows, settings } = input;
  const calibration = calibrate(members, input);
  const validatorCalibration = calibrate(validators, input);
  function predictRisk(networks: Snapshot[], scalings: Calibration, position: number): number {
    const { stillSpending } = windows[evalRows[position]];
    const badOutcome = calibrateRisk(scalings, stillSpending, meanLogit(networks, position, RISK.outcome));
    return settings.task === 'churn' ? badOutcome : 1 - badOutcome;
  }

  // The metrics describe daily scores, so windows with pending actions are left out.
  const daily = split.validationRows
    .map((row, position) => ({
      position,
      window: windows[row],
      heldOutRisk: predictRisk(validators, validatorCalibration, position),
      modelRisk: predictRisk(members, calibration, position),
    }))
    .filter(({ window }) => window.pendingActions.length === 0);
  const examples = repeatByWeight(daily);
  // Alerts are worth most for the units that are still spending.
  const spending = examples.filter(({ window }) => window.stillSpending);
  const spendingWindows = spending.map(({ window }) => window);
  const spendingPositions = uniq(spending.map(({ position }) => position));
  return {
    calibration,
    threshold: chooseThreshold(countUnits(spendingWindows, true) >= MIN_SPENDING_POSITIVES ? spending : examples),
    validation: {
      split: split.by,
      windows: examples.length,
      auc: computeAuc(examples),
      stillSpendingAuc: computeAuc(spending),
    },
    intent: testIntentEvidence(validators, windows, dataset, evalRows, spendingPositions),
    meanIntent: computeMeanIntent(members),
  };
}
