/** Segments a market by intent, maps the segments and tests them (DSPN, section 5.4). */
import { partition } from 'es-toolkit';
import { sampleEvenly } from '../../base/collections.ts';
import { UserError } from '../../base/errors.ts';
import { sum } from '../../base/numbers.ts';
import { seededRandom, shuffle } from '../../base/random.ts';
import { lastClosedDay } from '../../ingest/days/calendar.ts';
import { INDICATORS, type Indicator } from '../features/indicators.ts';
import { RISK, RISK_WIDTH } from '../model/dspn.ts';
import type { ChurnModel } from '../model/model.ts';
import { runForwardPasses } from '../model/predict.ts';
import { predictRisks } from '../scoring/score-windows.ts';
import { isBadOutcome } from '../training/samples.ts';
import type { MarketHistory } from '../windows/history.ts';
import { buildLabelledWindows, buildWindows, type LabelledWindow, type Window } from '../windows/windows.ts';
import {
  centroid,
  findCentroids,
  findNearest,
  nameSegments,
  type Point,
  projectOnPlane,
  type SegmentProfile,
} from './clustering.ts';
import { type SegmentTest, type TestCase, testSegment } from './segment-test.ts';

export interface Segment extends SegmentProfile {
  units: number;
  /** Its share of all spend in the window. */
  spend_share: number;
  /** Its units' mean chance of the task's outcome. */
  risk: number;
  intent: Partial<Record<Indicator, number>>;
  test: SegmentTest;
}

export interface Segmentation {
  segments: Segment[];
  mean_intent: Partial<Record<Indicator, number>>;
  /** `segment` is an index into `segments`. */
  map: Array<{ source: string; unit_id: string; advertiser_id: string; segment: number; x: number; y: number }>;
  /** The share of the differences in intent that the map shows. */
  explained: number;
}

const MIN_UNITS = 20;
/** A unit's windows overlap, so more than this many would hardly sharpen the test. */
const MAX_TEST_WINDOWS = 10_000;

interface WindowOutputs extends Omit<TestCase, 'isBad' | 'stillSpending'> {
  /** The weight of every indicator, and the bias. */
  intent: Point;
}

function runModel(model: ChurnModel, allWindows: Window[]): WindowOutputs[] {
  return [...runForwardPasses(model, allWindows)].flatMap(({ windows, batch, outputs }) =>
    windows.map((_, row) => {
      const sliceRow = (values: Float32Array): Float32Array =>
        values.subarray((row * values.length) / batch.size, ((row + 1) * values.length) / batch.size);
      return {
        intent: [...sliceRow(outputs.intent)],
        risk: outputs.risks[row * RISK_WIDTH + RISK.outcome],
        satisfaction: outputs.satisfaction[row],
        days: sliceRow(batch.days),
        dayWeights: sliceRow(batch.dayWeights),
      };
    }),
  );
}

/** Segments two or more windows, and tests the segments on windows whose outcome is known. */
export function segmentIntents(
  model: ChurnModel,
  windows: Window[],
  past: LabelledWindow[],
  count?: number,
): Segmentation {
  const columns = model.indicators.map((indicator) => INDICATORS.indexOf(indicator));
  const toPoint = ({ intent }: WindowOutputs): Point => columns.map((column) => intent[column]);
  const toNamedWeights = (point: Point): Segment['intent'] =>
    Object.fromEntries(model.indicators.map((indicator, column) => [indicator, point[column]]));

  const allOutputs = runModel(model, windows);
  const points = allOutputs.map(toPoint);
  const centroids = findCentroids(points, count);
  const mean = centroid(points);
  const { coordinates, explained } = projectOnPlane(points);
  const assignments = points.map((point) => findNearest(point, centroids));
  const cases = runModel(model, past).map((outputs, row) => ({
    ...outputs,
    segment: findNearest(toPoint(outputs), centroids),
    isBad: isBadOutcome(past[row], model.settings),
    stillSpending: past[row].stillSpending,
  }));
  shuffle(cases, seededRandom(1));

  const costs = windows.map(({ cost }) => cost);
  const risks = predictRisks(model, windows).risk;
  const segments = nameSegments(centroids, mean, model.indicators).map((profile, segment): Segment => {
    const isMember = assignments.map((assigned) => Number(assigned === segment));
    const intent = Float32Array.from(
      centroid(allOutputs.filter((_, row) => isMember[row]).map((outputs) => outputs.intent)),
    );
    const [inside, outside] = partition(cases, (testCase) => testCase.segment === segment);
    return {
      ...profile,
      units: sum(isMember),
      spend_share: sum(costs, isMember) / sum(costs),
      risk: sum(risks, isMember) / sum(isMember),
      intent: toNamedWeights(centroids[segment]),
      test: testSegment(model.calibration, intent, inside, outside),
    };
  });
  const map = windows.map(({ source, unitId, advertiserId }, row) => ({
    source,
    unit_id: unitId,
    advertiser_id: advertiserId,
    segment: assignments[row],
    ...coordinates[row],
  }));
  return { segments, mean_intent: toNamedWeights(mean), map, explained };
}

/** Segments the units that are still spending on each market's last day, and tests on the last `testDays` with labels. */
export function segmentMarkets(
  model: ChurnModel,
  markets: MarketHistory[],
  testDays: number,
  count?: number,
): Segmentation {
  const { settings } = model;
  const windows = markets
    .flatMap((market) => buildWindows(market, lastClosedDay(market.calendar), settings))
    .filter((window) => window.stillSpending);
  if (windows.length < MIN_UNITS) {
    const need = `${MIN_UNITS} ${settings.level}s that are still spending`;
    throw new UserError('too-little-data', `Segments need ${need}, and there are ${windows.length}.`);
  }
  const past = markets.flatMap((market) => {
    const through = lastClosedDay(market.calendar);
    return buildLabelledWindows([market], settings, through - settings.horizon - testDays + 1, through);
  });
  return segmentIntents(model, windows, sampleEvenly(past, MAX_TEST_WINDOWS), count);
}
