/**
 * Fits a model. Two trial networks learn without the latest days, and are measured on them: that gives the
 * calibration, the threshold and the evidence for intent. The model's own members learn from everything.
 */
import type { Day } from '../day.ts';
import { UserError } from '../errors.ts';
import { load, type SavedWeights } from '../nn/weights.ts';
import { seeded, shuffle } from '../random.ts';
import { type Batch, select, selectRows } from './batch.ts';
import { bestThreshold, calibrated, fitLine } from './calibration.ts';
import type { Outputs, WeightName } from './dspn.ts';
import { CHUNK, emptyOutputs, runEnsemble } from './ensemble.ts';
import { weighEvidence } from './evidence.ts';
import { DAY_WIDTH, encode } from './features.ts';
import type { Market } from './history.ts';
import { INDICATORS } from './indicators.ts';
import type { Lesson } from './learn.ts';
import { auc } from './metrics.ts';
import { type ChurnModel, MODEL_FORMAT } from './model.ts';
import { drawSamples, isBad, targetsOf } from './samples.ts';
import { learnScaling, scale } from './scaling.ts';
import type { ChurnSettings } from './settings.ts';
import { learnVocabulary, loadVocabulary } from './vocabulary.ts';
import { type LabelledWindow, lastDayOf } from './windows.ts';

/** Trains one network for each lesson, as many at once as there are cores. */
export type Teach = (lessons: Lesson[]) => Promise<SavedWeights<WeightName>[]>;

const MEMBERS = 4;
const TRIALS = 2;
const BATCH_SIZE = 128;
/** How many different units must have had each outcome, for any model and for one that is not called weak. */
const FEWEST = { needed: 10, sound: 50 };

const unitOf = ({ source, unitId }: LabelledWindow): string => `${source}\t${unitId}`;
const countUnits = (windows: LabelledWindow[], positive: boolean): number =>
  new Set(windows.filter((window) => window.positive === positive).map(unitOf)).size;

function requireEnough(markets: Market[], windows: LabelledWindow[], settings: ChurnSettings, through: Day): void {
  const { window, horizon, epsilon, task, level } = settings;
  const days = Math.max(
    0,
    ...markets.map(
      ({ calendar }) => calendar.closed.subarray(0, Math.max(0, through + 1 - calendar.first)).filter(Boolean).length,
    ),
  );
  const [positives, negatives] = [countUnits(windows, true), countUnits(windows, false)];
  const fail = (message: string): never => {
    throw new UserError('too-little-data', `Too little to learn from: ${message}.`);
  };
  if (days < window + horizon)
    fail(
      `a model needs ${window + horizon} closed days (a window of ${window} and a horizon of ${horizon}), and there are ${days}`,
    );
  if (windows.length === 0) {
    const gmv = task === 'take-rate-up' ? ' and had a gmv' : '';
    fail(
      `no ${level} spent more than ${epsilon} in ${window} days${gmv}, with ${horizon} closed days after them. For small spend, lower --epsilon`,
    );
  }
  if (Math.min(positives, negatives) < FEWEST.needed) {
    const outcome = task === 'churn' ? 'churned' : 'rose';
    fail(
      `a model needs ${FEWEST.needed} ${level}s that ${outcome} and as many that did not, and there are ${positives} and ${negatives}`,
    );
  }
}

/** Holds out the last fifth of the windows, a horizon after the rest. Short histories hold out a quarter of the units. */
function holdOut(
  windows: LabelledWindow[],
  settings: ChurnSettings,
): { split: 'time' | 'unit'; early: number[]; held: number[] } {
  const rows = windows.map((_, row) => row);
  const cutoff = Uint32Array.from(windows, ({ asOf }) => asOf).sort()[Math.floor(0.8 * windows.length)];
  const early = rows.filter((row) => lastDayOf(windows[row]) + settings.horizon <= cutoff);
  if (early.length >= 0.25 * windows.length)
    return { split: 'time', early, held: rows.filter((row) => windows[row].asOf >= cutoff) };
  const units = shuffle([...new Set(windows.map(unitOf))], seeded(settings.seed));
  const heldUnits = new Set(units.slice(0, units.length / 4));
  const isHeld = (row: number): boolean => heldUnits.has(unitOf(windows[row]));
  return { split: 'unit', early: rows.filter((row) => !isHeld(row)), held: rows.filter(isHeld) };
}

function outputsOf(members: SavedWeights<WeightName>[], settings: ChurnSettings, batch: Batch): Outputs<Float32Array> {
  const [outputs, loaded] = [emptyOutputs(batch.size), members.map(load)];
  const rows = Uint32Array.from({ length: batch.size }, (_, row) => row);
  for (let first = 0; first < batch.size; first += CHUNK) {
    runEnsemble(loaded, settings.form, select(batch, rows.subarray(first, first + CHUNK)), outputs, first);
  }
  return outputs;
}

function judge(
  trials: SavedWeights<WeightName>[],
  windows: LabelledWindow[],
  batch: Batch,
  targets: Float32Array,
  settings: ChurnSettings,
) {
  const seeds = trials.map((trial) => outputsOf([trial], settings, batch));
  const mean = (name: keyof Outputs<unknown>): Float32Array =>
    seeds[0][name].map((value, index) => (value + seeds[1][name][index]) / 2);
  const outputs = { intent: mean('intent'), satisfaction: mean('satisfaction'), risks: mean('risks') };
  const cases = windows.map((window, row) => ({ window, logit: outputs.risks[2 * row], bad: isBad(window, settings) }));
  const daily = cases.filter(({ window }) => window.pending.length === 0);
  const [spending, quiet] = [true, false].map((still) => daily.filter(({ window }) => window.stillSpending === still));
  const columns = (some: typeof cases): [number[], boolean[]] => [
    some.map(({ logit }) => logit),
    some.map(({ bad }) => bad),
  ];
  const calibration = {
    spending: fitLine(...columns(spending), 1 / settings.horizon),
    quiet: fitLine(...columns(quiet), 1 / settings.horizon),
  };
  const chanceOf = ({ window, logit }: (typeof cases)[number]): number => {
    const chance = calibrated(calibration, logit, window.stillSpending);
    return settings.task === 'churn' ? chance : 1 - chance;
  };
  const aucOf = (some: typeof cases): number | null => auc(...columns(some)) || null;
  // Alerts are worth most for units that still spend, so the threshold is theirs, if enough of them had the outcome.
  const alerting =
    countUnits(
      spending.map(({ window }) => window),
      true,
    ) >= FEWEST.needed
      ? spending
      : daily;
  return {
    calibration,
    threshold: bestThreshold(
      alerting.map(chanceOf),
      alerting.map(({ window }) => window.positive),
    ),
    figures: { windows: daily.length, auc: aucOf(daily), stillSpendingAuc: aucOf(spending) },
    intent: weighEvidence(
      seeds,
      outputs,
      batch,
      targets,
      windows.map(({ advertiserId }) => advertiserId),
    ),
  };
}

/** A lesson on some of the windows. Those still spending are seen twice as often, as they are the ones to get right. */
export function lessonOn(
  windows: LabelledWindow[],
  chosen: number[],
  data: Pick<Lesson, 'batch' | 'targets' | 'importance' | 'ids' | 'form'>,
  seed: Lesson['seed'],
): Lesson {
  const rows = Uint32Array.from(chosen.flatMap((row) => (windows[row].stillSpending ? [row, row] : [row])));
  return { ...data, rows, batchSize: BATCH_SIZE, steps: Math.max(200, Math.ceil(rows.length / BATCH_SIZE)), seed };
}

/** Learns from every window whose outcome is known by `through`. */
export async function fit(markets: Market[], settings: ChurnSettings, through: Day, teach: Teach): Promise<ChurnModel> {
  const windows = drawSamples(markets, settings, through);
  requireEnough(markets, windows, settings, through);
  const vocabulary = learnVocabulary(windows);
  const batch = encode(windows, settings, loadVocabulary(vocabulary));
  const scaling = learnScaling(batch);
  const data = {
    batch: scale(batch, scaling),
    ...targetsOf(windows, settings),
    ids: vocabulary.ids.length,
    form: settings.form,
  };

  const { split, early, held } = holdOut(windows, settings);
  const [whole, trial] = [windows.map((_, row) => row), early].map((rows) =>
    lessonOn(windows, rows, data, [settings.seed, 0]),
  );
  const taught = await teach(
    Array.from({ length: MEMBERS + TRIALS }, (_, member) => ({
      ...(member < MEMBERS ? whole : trial),
      seed: [settings.seed, member],
    })),
  );

  const heldRows = Uint32Array.from(held);
  const { figures, ...judged } = judge(
    taught.slice(MEMBERS),
    held.map((row) => windows[row]),
    select(batch, heldRows),
    selectRows(data.targets, batch.size, heldRows),
    settings,
  );
  const positives = countUnits(windows, true);
  return {
    format: MODEL_FORMAT,
    settings,
    trainedFrom: windows.reduce((first, { asOf }) => Math.min(first, asOf), through) + 1 - settings.window,
    trainedThrough: through,
    windows: windows.length,
    positives,
    validation: { split, ...figures },
    weak: positives < FEWEST.sound || split === 'unit' || (figures.stillSpendingAuc ?? 0) < 0.6,
    ...judged,
    indicators: INDICATORS.filter((_, column) => hasValues(batch.days, column)),
    vocabulary,
    scaling,
    members: taught.slice(0, MEMBERS),
  };
}

function hasValues(days: Float32Array, column: number): boolean {
  for (let index = column; index < days.length; index += DAY_WIDTH) if (days[index] !== 0) return true;
  return false;
}
