/** A market's intents: its segments, their map, and the DSPN paper's test of whether they matter (Table 5). */
import { UserError } from '../../base/errors.ts';
import { mean as average, sum } from '../../base/numbers.ts';
import { seeded, shuffle } from '../../base/random.ts';
import { auc } from '../../base/statistics/classification.ts';
import { fused } from '../../nn/fused.ts';
import { download, scratch } from '../../nn/memory.ts';
import { DAY_WIDTH } from '../features/encode.ts';
import { INDICATORS, INTENT_WIDTH, type Indicator } from '../features/indicators.ts';
import { calibrated } from '../model/calibration.ts';
import type { ChurnModel } from '../model/model.ts';
import { passes } from '../model/predict.ts';
import { predict } from '../scoring/score-windows.ts';
import { isBad } from '../training/samples.ts';
import { lastClosedIn, type Market } from '../windows/history.ts';
import { type LabelledWindow, labelledWindows, type Window, windowsOn } from '../windows/windows.ts';
import { type Character, characters, findCentres, mapOf, meanOf, nearest, type Point } from './clustering.ts';

/** What becomes of the predictions when a segment's mean intent stands in for each unit's own. Null without cases. */
export interface SegmentTest {
  windows: number;
  /** The paper's accuracy, on the segment's own units and on all the others. */
  accuracy_inside: number | null;
  accuracy_outside: number | null;
  /** Of satisfaction alone, among units still spending. Accuracy hides a rare outcome, and this does not. */
  auc_inside: number | null;
  auc_outside: number | null;
  /** How often the unit with the most similar results in another segment had the same outcome. */
  equal_ratio: number | null;
}

export interface Segment extends Character {
  units: number;
  /** Of all spend in the window. */
  spend_share: number;
  /** Its units' mean chance of the task's outcome. */
  risk: number;
  intent: Partial<Record<Indicator, number>>;
  test: SegmentTest;
}

export interface Segmentation {
  segments: Segment[];
  mean_intent: Partial<Record<Indicator, number>>;
  /** `segment` is a place in `segments`. */
  map: Array<{ source: string; unit_id: string; advertiser_id: string; segment: number; x: number; y: number }>;
  /** The share of the differences in intent that the map shows. */
  explained: number;
}

/** The search for similar results is quadratic, so it takes a sample of each segment and of its possible neighbours. */
const SEARCH = { seekers: 300, neighbours: 2000 };
const FEWEST_UNITS = 20;

interface Reading {
  /** With its bias. */
  intent: Point;
  /** Logits: of the bad outcome, and of satisfaction. */
  risk: number;
  satisfaction: number;
  /** [day, DAY_WIDTH], and [day]. */
  days: Float32Array;
  dayWeights: Float32Array;
}

function read(model: ChurnModel, windows: Window[]): Reading[] {
  return [...passes(model, windows)].flatMap(({ chunk, batch, outputs }) =>
    chunk.map((_, row) => {
      const own = (values: Float32Array): Float32Array =>
        values.subarray((row * values.length) / batch.size, ((row + 1) * values.length) / batch.size);
      const [risk, satisfaction] = [outputs.risks[2 * row], outputs.satisfaction[row]];
      return {
        intent: [...own(outputs.intent)],
        risk,
        satisfaction,
        days: own(batch.days),
        dayWeights: own(batch.dayWeights),
      };
    }),
  );
}

type Case = Reading & { segment: number; bad: boolean; stillSpending: boolean };

const satisfactionUnder = (intent: Float32Array, { days, dayWeights }: Reading): number =>
  scratch(
    () =>
      download(
        fused.satisfaction(fused.input(intent, INTENT_WIDTH), fused.input(days, DAY_WIDTH), fused.input(dayWeights, 1)),
      )[0],
  );

function mostSimilar({ days }: Case, others: Case[]): Case | undefined {
  let [best, least]: [Case | undefined, number] = [undefined, Infinity];
  for (const other of others) {
    let distance = 0;
    for (let row = days.length - DAY_WIDTH; row >= 0 && distance < least; row -= DAY_WIDTH) {
      for (let cell = row; cell < row + INDICATORS.length; cell++)
        distance += (days[cell] - other.days[cell]) * (days[cell] - other.days[cell]);
    }
    if (distance < least) [best, least] = [other, distance];
  }
  return best;
}

const figure = (value: number): number | null => (Number.isNaN(value) ? null : value);
const share = (outcomes: boolean[]): number | null => figure(average(outcomes));

/** The cases come in random order, so their first few are a sample. */
function testSegment({ calibration }: ChurnModel, intent: Float32Array, inside: Case[], outside: Case[]): SegmentTest {
  const [own, others] = [inside, outside].map((cases) => {
    const satisfactions = cases.map((one) => satisfactionUnder(intent, one));
    const right = cases.map(({ risk, satisfaction, stillSpending, bad }, row) => {
      const line = stillSpending ? calibration.spending : calibration.quiet;
      return calibrated(line, risk + satisfaction - satisfactions[row]) > 0.5 === bad;
    });
    const [kept, spending] = [cases.map(({ bad }) => !bad), cases.map(({ stillSpending }) => +stillSpending)];
    return { accuracy: share(right), auc: figure(auc(satisfactions, kept, spending)) };
  });
  const neighbours = outside.slice(0, SEARCH.neighbours);
  const seekers = neighbours.length > 0 ? inside.slice(0, SEARCH.seekers) : [];
  return {
    windows: inside.length,
    accuracy_inside: own.accuracy,
    accuracy_outside: others.accuracy,
    auc_inside: own.auc,
    auc_outside: others.auc,
    equal_ratio: share(seekers.map((one) => mostSimilar(one, neighbours)?.bad === one.bad)),
  };
}

/** Segments two or more windows, and tests the segments on windows whose outcome is known. */
export function segmentIntents(
  model: ChurnModel,
  windows: Window[],
  past: LabelledWindow[],
  count?: number,
): Segmentation {
  const columns = model.indicators.map((indicator) => INDICATORS.indexOf(indicator));
  const pointOf = ({ intent }: Reading): Point => columns.map((column) => intent[column]);
  const named = (point: Point): Segment['intent'] =>
    Object.fromEntries(model.indicators.map((indicator, column) => [indicator, point[column]]));

  const readings = read(model, windows);
  const points = readings.map(pointOf);
  const [centres, mean, { places, explained }] = [findCentres(points, count), meanOf(points), mapOf(points)];
  const homes = points.map((point) => nearest(point, centres));
  const cases = read(model, past).map((reading, row) => ({
    ...reading,
    segment: nearest(pointOf(reading), centres),
    bad: isBad(past[row], model.settings),
    stillSpending: past[row].stillSpending,
  }));
  shuffle(cases, seeded(1));

  const costs = windows.map(({ cost }) => cost);
  const chances = predict(model, windows).risk;
  const segments = characters(centres, mean, model.indicators).map((character, segment): Segment => {
    const belongs = homes.map((home) => Number(home === segment));
    const intent = Float32Array.from(
      meanOf(readings.filter((_, row) => belongs[row]).map((reading) => reading.intent)),
    );
    const [inside, outside] = [true, false].map((own) => cases.filter((one) => (one.segment === segment) === own));
    return {
      ...character,
      units: sum(belongs),
      spend_share: sum(costs, belongs) / sum(costs),
      risk: sum(chances, belongs) / sum(belongs),
      intent: named(centres[segment]),
      test: testSegment(model, intent, inside, outside),
    };
  });
  const map = windows.map(({ source, unitId, advertiserId }, row) => ({
    source,
    unit_id: unitId,
    advertiser_id: advertiserId,
    segment: homes[row],
    ...places[row],
  }));
  return { segments, mean_intent: named(mean), map, explained };
}

/** Segments those still spending on each market's last day, and tests on the last `testDays` that have outcomes. */
export function segmentMarkets(model: ChurnModel, markets: Market[], testDays: number, count?: number): Segmentation {
  const { settings } = model;
  const windows = markets
    .flatMap((market) => windowsOn(market, lastClosedIn(market.calendar), settings))
    .filter((window) => window.stillSpending);
  if (windows.length < FEWEST_UNITS) {
    const need = `${FEWEST_UNITS} ${settings.level}s that are still spending`;
    throw new UserError('too-little-data', `Segments need ${need}, and there are ${windows.length}.`);
  }
  const past = markets.flatMap((market) =>
    labelledWindows(
      [market],
      settings,
      lastClosedIn(market.calendar) - settings.horizon - testDays + 1,
      lastClosedIn(market.calendar),
    ),
  );
  return segmentIntents(model, windows, past, count);
}
