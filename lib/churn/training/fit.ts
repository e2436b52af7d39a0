/**
 * Fits a churn model. Two networks first train without the validation windows and are measured on them, which gives the
 * metrics, the alert threshold and the evidence for intent. They then go on with every window, and make the ensemble.
 */
import type { Day } from '../../base/day.ts';
import { indices } from '../../base/numbers.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { isPause } from '../features/actions.ts';
import type { FeatureBatch } from '../features/batch.ts';
import { DAY_WIDTH } from '../features/days.ts';
import { INDICATORS } from '../features/indicators.ts';
import { HYPERPARAMETERS } from '../model/hyperparameters.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { MarketHistory } from '../windows/history.ts';
import type { LabelledWindow } from '../windows/windows.ts';
import { buildDataset, planRestarts, planTraining } from './dataset.ts';
import { countUnits, drawSamples, requireEnoughData, splitForValidation } from './samples.ts';
import { thinWindows } from './thinning.ts';
import type { NetworkPlan, Snapshot } from './train-network.ts';
import { chooseEvalRows, validate } from './validate.ts';

/** Trains one network for each plan, and returns their snapshots in the same order. */
export type TrainNetworks = (plans: NetworkPlan[]) => Promise<Snapshot[][]>;

/** A model is weak if fewer units had the outcome, or if its AUC among those still spending is lower. */
const WEAK_BELOW = { positives: 50, auc: 0.6 };

/** The pause floor starts from a prior of this many units that left after a pause, and as many that stayed. */
const PAUSE_PRIOR_UNITS = 5;
/** The floor is halved once this many paused units have been seen, as the networks then judge pauses by themselves. */
const PAUSE_FLOOR_HALVING_UNITS = 500;

/** The weight of the recent pace in lost spend is this share of the input noise, which measures how scarce data is. */
const PERSISTENCE_PER_NOISE = 0.25;

/** The smoothed churn rate of units that were paused while still spending. */
function fitPauseFloor(windows: LabelledWindow[], { task, level }: ChurnSettings): number {
  if (task !== 'churn' || level !== 'unit') return 0;
  const justPaused = windows.filter((window) => window.stillSpending && window.pendingActions.slice(-1).some(isPause));
  const churned = countUnits(justPaused, true);
  const total = churned + countUnits(justPaused, false);
  const churnRate = (churned + PAUSE_PRIOR_UNITS) / (total + 2 * PAUSE_PRIOR_UNITS);
  return churnRate / (1 + total / PAUSE_FLOOR_HALVING_UNITS);
}

function hasValues({ days }: FeatureBatch, column: number): boolean {
  for (let cell = column; cell < days.length; cell += DAY_WIDTH) if (days[cell] !== 0) return true;
  return false;
}

/** Fits a model to the windows whose outcome is known by `through`. */
export async function fit(
  markets: MarketHistory[],
  settings: ChurnSettings,
  through: Day,
  trainNetworks: TrainNetworks,
  progress: Progress = noProgress,
): Promise<ChurnModel> {
  progress('Labelling the history', 0);
  const labelled = drawSamples(markets, settings, through);
  requireEnoughData(markets, labelled, settings, through);
  const windows = thinWindows(labelled, settings);
  progress('Making features', 0);
  const { dataset, vocabulary, scaling } = buildDataset(windows, settings);
  const split = splitForValidation(windows, settings);
  const evalRows = chooseEvalRows(split);

  const fullPlan = planTraining(windows, indices(windows.length), dataset);
  const { rows, steps, learningRate } = planTraining(windows, split.trainRows, dataset);
  const schedules = [{ rows, steps, learningRate }, ...planRestarts(fullPlan)];
  const networks = await trainNetworks(
    indices(HYPERPARAMETERS.networks).map((index) => ({
      ...fullPlan,
      seed: [settings.seed, index],
      schedules,
      evalRows,
    })),
  );
  progress('Validating', 0);
  const validators = networks.map((snapshots) => snapshots[0]);
  const members = networks.flatMap((snapshots) => snapshots.slice(1));
  const validated = validate(members, validators, { windows, dataset, split, evalRows, settings });

  const positives = countUnits(labelled, true);
  const auc = validated.validation.stillSpendingAuc ?? 0;
  return {
    format: FORMAT_VERSIONS.model,
    settings,
    trainedFrom: labelled.reduce((first, { asOf }) => Math.min(first, asOf), through) + 1 - settings.window,
    trainedThrough: through,
    windows: labelled.length,
    positives,
    ...validated,
    weak: positives < WEAK_BELOW.positives || split.by === 'unit' || auc < WEAK_BELOW.auc,
    pauseFloor: fitPauseFloor(labelled, settings),
    indicators: INDICATORS.filter((_, column) => hasValues(dataset.batch, column)),
    persistence: PERSISTENCE_PER_NOISE * dataset.noise,
    vocabulary,
    scaling,
    members: members.map(({ weights }) => weights),
  };
}
