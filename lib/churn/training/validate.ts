/** What trained networks' outputs are worth: their calibration, their figures on held-out windows, and the threshold. */
import { indices, sumOf, thinned } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/classification.ts';
import { bestShare, type Calibration, calibrated, fitLine } from '../model/calibration.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { LabelledWindow } from '../windows/windows.ts';
import type { Course } from './dataset.ts';
import { meanIntentOf, weighEvidence } from './intent-evidence.ts';
import { countUnits, type Split } from './samples.ts';
import type { Member } from './train-network.ts';

interface Material {
  windows: LabelledWindow[];
  course: Course;
  split: Split;
  exam: Uint32Array;
  settings: ChurnSettings;
}

/** Below this an alert is wrong nineteen times in twenty, whatever F1 says. */
const LOWEST_THRESHOLD = 0.05;

/** The windows that each trained network is run on: the held-out ones, and then some earlier ones. */
export const examOf = ({ held, early }: Split): Uint32Array => Uint32Array.from(held.concat(thinned(early, 15_000)));

/** The networks' mean logit for a place in the exam. */
const logitOf = (networks: Member[], place: number, output: number): number =>
  sumOf(networks, ({ answers }) => answers.risks[2 * place + output]) / networks.length;

/**
 * Noise in training leaves the logits too timid, and a line sets them right. So much noise, or a single pass, leaves
 * windows that a network has seen nearly as good as new for this.
 */
function calibrate(networks: Member[], { windows, course, exam }: Material): Calibration {
  const line = (output: number, takes: (window: LabelledWindow) => boolean): Calibration['lost'] =>
    fitLine(
      indices(exam.length)
        .filter((place) => takes(windows[exam[place]]))
        .map((place) => ({
          logit: logitOf(networks, place, output),
          target: course.targets[2 * exam[place] + output],
          weight: course.importance[2 * exam[place] + output],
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
  members: Member[],
  trials: Member[],
  material: Material,
): Pick<ChurnModel, 'calibration' | 'threshold' | 'validation' | 'intent' | 'meanIntent'> {
  const { windows, course, split, exam, settings } = material;
  const places = indices(split.held.length).filter((place) => windows[exam[place]].pending.length === 0);
  const held = places.map((place) => windows[exam[place]]);
  const chancesOf = (networks: Member[], { spending, quiet }: Calibration): number[] =>
    places.map((place, index) => {
      const bad = calibrated(held[index].stillSpending ? spending : quiet, logitOf(networks, place, 0));
      return settings.task === 'churn' ? bad : 1 - bad;
    });
  const calibration = calibrate(members, material);
  const [chances, labels] = [chancesOf(trials, calibrate(trials, material)), held.map(({ positive }) => positive)];
  const spending = <Value>(values: Value[]): Value[] => values.filter((_, index) => held[index].stillSpending);

  // Alerts are worth most for units that still spend, so the threshold is theirs, if a few of them had the outcome.
  // The trials say what share of them to flag, and the members what risk that comes to.
  const alerting = countUnits(spending(held), true) >= 3 ? spending : <Value>(values: Value[]): Value[] => values;
  const risks = Float64Array.from(alerting(chancesOf(members, calibration)))
    .sort()
    .reverse();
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
    intent: weighEvidence(trials, windows, course, exam, spending(places)),
    meanIntent: meanIntentOf(members),
  };
}
