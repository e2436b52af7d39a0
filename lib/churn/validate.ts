/** What trained networks' outputs are worth: their calibration, their figures on held-out windows, and the threshold. */
import type { Weights } from '../nn/weights.ts';
import { seeded, shuffle } from '../random.ts';
import { select } from './batch.ts';
import { bestShare, type Calibration, calibrated, fitLine } from './calibration.ts';
import type { WeightName } from './dspn.ts';
import { runEnsemble } from './ensemble.ts';
import { weighEvidence } from './evidence.ts';
import type { Course } from './lesson.ts';
import { auc } from './metrics.ts';
import type { ChurnModel } from './model.ts';
import { countUnits, type Split } from './samples.ts';
import type { ChurnSettings } from './settings.ts';
import type { LabelledWindow } from './windows.ts';

type Networks = Weights<WeightName>[];

export interface Material {
  windows: LabelledWindow[];
  course: Course;
  split: Split;
  settings: ChurnSettings;
}

/** Below this an alert is wrong nineteen times in twenty, whatever F1 says. */
const LOWEST_THRESHOLD = 0.05;

/**
 * Noise in training leaves the logits too timid, and a line sets them right. Half of its windows are the latest ones.
 * So much noise, or a single pass, leaves windows that a network has seen nearly as good as new for this.
 */
function calibrate(networks: Networks, { windows, course, split, settings }: Material): Calibration {
  const some = (rows: number[]): number[] => shuffle(rows.slice(), seeded(settings.seed)).slice(0, 15_000);
  const rows = some(split.early).concat(some(split.held));
  const { risks } = runEnsemble(networks, course.form, select(course.batch, Uint32Array.from(rows)));
  const line = (output: number, takes: (window: LabelledWindow) => boolean): Calibration['lost'] =>
    fitLine(
      rows.map((row, place) => ({
        logit: risks[2 * place + output],
        target: course.targets[2 * row + output],
        weight: takes(windows[row]) ? course.importance[2 * row + output] : 0,
      })),
    );
  return {
    spending: line(0, (window) => window.stillSpending),
    quiet: line(0, (window) => !window.stillSpending),
    lost: line(1, () => true),
  };
}

/** `trials` have not seen the held-out windows, and `members` are the model's own networks. */
export function validate(
  members: Networks,
  trials: Networks,
  material: Material,
): Pick<ChurnModel, 'calibration' | 'threshold' | 'validation' | 'intent'> {
  const { windows, course, split, settings } = material;
  const rows = Uint32Array.from(split.held.filter((row) => windows[row].pending.length === 0));
  const [batch, held] = [select(course.batch, rows), Array.from(rows, (row) => windows[row])];
  const chancesOf = (networks: Networks, { spending, quiet }: Calibration): number[] => {
    const { risks } = runEnsemble(networks, course.form, batch);
    return held.map((window, place) => {
      const bad = calibrated(window.stillSpending ? spending : quiet, risks[2 * place]);
      return settings.task === 'churn' ? bad : 1 - bad;
    });
  };
  const calibration = calibrate(members, material);
  const [chances, labels] = [chancesOf(trials, calibrate(trials, material)), held.map(({ positive }) => positive)];
  const spending = <Value>(values: Value[]): Value[] => values.filter((_, place) => held[place].stillSpending);

  // Alerts are worth most for units that still spend, so the threshold is theirs, if a few of them had the outcome.
  // The trials say what share of them to flag, and the members what risk that comes to.
  const alerting = countUnits(spending(held), true) >= 3 ? spending : <Value>(values: Value[]): Value[] => values;
  const risks = alerting(chancesOf(members, calibration)).sort((a, b) => b - a);
  const flagged = Math.round(bestShare(alerting(chances), alerting(labels)) * risks.length);
  return {
    calibration,
    threshold: Math.max(LOWEST_THRESHOLD, risks[flagged - 1] ?? 0.5),
    validation: {
      split: split.by,
      windows: held.length,
      auc: auc(chances, labels) || null,
      stillSpendingAuc: auc(spending(chances), spending(labels)) || null,
    },
    intent: weighEvidence(trials, windows, course, rows),
  };
}
