/**
 * The named inputs of the call list's model. Nearly all are ratios, so one model serves advertisers of every size, and
 * they are taken beyond the market's change, so a season that all share leaves no trace. A feature that cannot be
 * computed is NaN.
 */

import { clamp, sumBy } from 'es-toolkit';
import { DAY_MS } from '../../base/day.ts';
import { zeros } from '../../base/numbers.ts';
import { countAge } from '../../churn/features/series.ts';
import type { MarketSeries } from './market.ts';
import { type AdvertiserSeries, accumulateMeasures, type DailyMeasures, SERIES_DAYS } from './series.ts';
import type { FallSettings } from './settings.ts';
import { countIdleDays, meanOver, totalOver } from './spans.ts';
import { summarizeUnits, UNIT_SUMMARY } from './unit-summary.ts';

type Measure = keyof DailyMeasures;

/** The days from the first number of days ago, up to but not including the second. */
type Span = readonly [from: number, until: number];

const WEEK: Span = [0, 7];
const MONTH: Span = [0, 28];
const ALL: Span = [0, SERIES_DAYS];

/** What the features of one advertiser are computed from. */
interface View {
  series: AdvertiserSeries;
  market: MarketSeries;
  /** The running totals of its measures and of the market's, and of the days on which it spent. */
  totals: DailyMeasures;
  marketTotals: DailyMeasures;
  activeDays: number[];
  /** The number of days since it last spent, and since it first did. */
  idleDays: number;
  age: number;
  /** The day of the month. */
  date: number;
  /** It is indexed by UNIT_SUMMARY. */
  units: number[];
}

type Feature = (view: View) => number;

/** The mean of a span's days, from running totals, or NaN if there are no such days. */
const spanMean = (totals: number[], span: Span): number =>
  totalOver(totals, span[0], span[1]) / Math.max(0, Math.min(span[1], totals.length - 1) - span[0]);

const change = (totals: number[], span: Span, base: Span): number => spanMean(totals, span) / spanMean(totals, base);

/** The change in a measure between two spans, beyond the typical advertiser's. */
const beyondMarket = ({ totals, marketTotals }: View, measure: Measure, span: Span, base: Span): number =>
  change(totals[measure], span, base) / change(marketTotals[measure], span, base);

const name = ([from, until]: Span): string => `days ${from} to ${until}`;

// biome-ignore format: the spans that end today, and then the earlier ones
const SPEND_SPANS: Span[] = [
  [0, 1], [0, 3], WEEK, [0, 14], ALL,
  [3, 7], [7, 14], [14, 21], [21, 28], [28, 56], [56, SERIES_DAYS],
];

const measureActiveShare = ({ activeDays }: View, span: Span): number => spanMean(activeDays, span);

function countActiveDays(cost: number[]): number[] {
  const totals = zeros(cost.length + 1);
  for (let ago = 0; ago < cost.length; ago++) totals[ago + 1] = totals[ago] + (cost[ago] > 0 ? 1 : 0);
  return totals;
}

/** Counts the days from `from` days ago on which it spent without a break. */
function countRun(cost: number[], from: number): number {
  let ago = from;
  while (cost[ago] > 0) ago++;
  return ago - from;
}

/** The longest break that it has come back from, and how many breaks there were. */
function measureBreaks({ series, idleDays, age }: View): { longest: number; count: number } {
  let longest = 0;
  let count = 0;
  let length = 0;
  for (let ago = idleDays; ago < age; ago++) {
    length = series.daily.cost[ago] > 0 ? 0 : length + 1;
    if (length === 1) count++;
    if (length > longest) longest = length;
  }
  return { longest, count };
}

/** How unevenly it has spent over the last month, beyond the market's own ups and downs. It is 1 if it was even. */
function measureVariation({ series, market }: View): number {
  let days = 0;
  let total = 0;
  let squares = 0;
  for (let ago = 0; ago < Math.min(MONTH[1], series.daily.cost.length); ago++) {
    const adjusted = series.daily.cost[ago] / market.index.cost[ago];
    if (!Number.isFinite(adjusted)) continue;
    days++;
    total += adjusted;
    squares += adjusted * adjusted;
  }
  return (days * squares) / (total * total);
}

const spendFeatures: Record<string, Feature> = {
  ...Object.fromEntries(
    SPEND_SPANS.map((span) => [`spend, ${name(span)}`, (view: View) => beyondMarket(view, 'cost', span, MONTH)]),
  ),
  'spend, last day against its week': (view) => beyondMarket(view, 'cost', [0, 1], WEEK),
  'spend, last 3 days against a week before': (view) => beyondMarket(view, 'cost', [0, 3], [7, 10]),
  'spend, last week against the week before': (view) => beyondMarket(view, 'cost', WEEK, [7, 14]),
  'spend, last week against the long run': (view) => beyondMarket(view, 'cost', WEEK, ALL),
  'size against the market': ({ series, market }) => series.baseline / market.medianBaseline,
  'recent size against the market': (view) =>
    (beyondMarket(view, 'cost', [0, 3], MONTH) * view.series.baseline) / view.market.medianBaseline,
};

const rhythmFeatures: Record<string, Feature> = {
  ...Object.fromEntries(
    ([[0, 3], WEEK, [0, 14], MONTH, [28, SERIES_DAYS]] as Span[]).map((span) => [
      `active, ${name(span)}`,
      (view: View) => measureActiveShare(view, span),
    ]),
  ),
  'active since its start': (view) => measureActiveShare(view, [0, view.age]),
  'days idle': ({ idleDays }) => idleDays,
  'days idle against its longest break': (view) => view.idleDays / (1 + measureBreaks(view).longest),
  'breaks a day': (view) => measureBreaks(view).count / view.age,
  // These two are shares of the history, or they would tell the model the date.
  'unbroken run': ({ series: { daily }, idleDays }) => countRun(daily.cost, idleDays) / Math.min(28, daily.cost.length),
  age: ({ series, age }) => age / series.daily.cost.length,
  variation: measureVariation,
};

const DAYS_IN_MONTH = 30;

/** These tell a monthly budget that has run out from an advertiser that has left. */
const calendarFeatures: Record<string, Feature> = {
  'day of the month, if slowing': (view) => (beyondMarket(view, 'cost', [0, 2], MONTH) < 0.5 ? view.date : Number.NaN),
  'month to date against last month': (view) =>
    (view.date * beyondMarket(view, 'cost', [0, view.date], [view.date, view.date + DAYS_IN_MONTH])) / DAYS_IN_MONTH,
  "last month's end against its start": (view) =>
    beyondMarket(view, 'cost', [view.date, view.date + 4], [view.date + 4, view.date + DAYS_IN_MONTH]),
};

/** Only changes are read. The level of a result mostly names the advertiser, which a model then learns by heart. */
const resultFeatures: Record<string, Feature> = Object.fromEntries(
  (['clicks', 'conversions', 'revenue'] as const).flatMap((measure) => {
    const perCost = (view: View, span: Span, base: Span): number =>
      beyondMarket(view, measure, span, base) / beyondMarket(view, 'cost', span, base);
    return [
      [`${measure} per cost, last week`, (view: View) => perCost(view, WEEK, ALL)],
      [`${measure} per cost, last fortnight`, (view: View) => perCost(view, [0, 14], [14, SERIES_DAYS])],
    ];
  }),
);

const unitFeatures: Record<string, Feature> = {
  ...Object.fromEntries(Object.entries(UNIT_SUMMARY).map(([key, index]) => [key, ({ units }: View) => units[index]])),
  'live units': (view) => spanMean(view.totals.liveUnits, MONTH) / measureActiveShare(view, MONTH),
  'live units, last day': (view) => beyondMarket(view, 'liveUnits', [0, 1], MONTH),
  'live units, last week': (view) => beyondMarket(view, 'liveUnits', WEEK, MONTH),
};

const FEATURES = {
  ...spendFeatures,
  ...rhythmFeatures,
  ...calendarFeatures,
  ...resultFeatures,
  ...unitFeatures,
};

/** The mean of the days in a span that have a value. */
function meanOfKnown(values: number[] = [], [from, until]: Span): number {
  let total = 0;
  let count = 0;
  for (let ago = from; ago < Math.min(until, values.length); ago++) {
    if (Number.isNaN(values[ago])) continue;
    total += values[ago];
    count++;
  }
  return total / count;
}

/** The features of each of the user's own signals, given its days. */
const SIGNAL_FEATURES: Record<string, (values?: number[]) => number> = {
  latest: (values) => values?.find((value) => !Number.isNaN(value)) ?? Number.NaN,
  'last week': (values) => meanOfKnown(values, WEEK),
  'last month': (values) => meanOfKnown(values, MONTH),
  'last 3 days less its usual': (values) => meanOfKnown(values, [0, 3]) - meanOfKnown(values, [7, SERIES_DAYS]),
};

const SIGNAL_PREFIX = 'signal ';

export const listFeatureNames = (signals: string[]): string[] => [
  ...Object.keys(FEATURES),
  ...signals.flatMap((signal) => Object.keys(SIGNAL_FEATURES).map((kind) => `${SIGNAL_PREFIX}${kind}:${signal}`)),
];

/** A model names its features, so that a later release can add to them and still run it. */
function findFeature(featureName: string): Feature {
  if (!featureName.startsWith(SIGNAL_PREFIX)) return FEATURES[featureName];
  const colon = featureName.indexOf(':');
  const summarize = SIGNAL_FEATURES[featureName.slice(SIGNAL_PREFIX.length, colon)];
  const signal = featureName.slice(colon + 1);
  return ({ series }) => summarize(series.signals.get(signal));
}

/** The spans over which the network reads the level of spend, in days. */
const LEVEL_DAYS = [1, 3, 7, 14];
export const LEVEL_COUNT = LEVEL_DAYS.length;
/** Spending far above the baseline says little more than spending somewhat above it. */
const MAX_LEVEL = 1.3;

/** Its daily spend over the last days as a share of its baseline's, after allowing for the market's move as a label does. */
export function computeLevel(series: AdvertiserSeries, market: MarketSeries, horizon: number, days: number): number {
  const move = market.recentMove * (meanOver(market.index.cost, 0, days) / meanOver(market.index.cost, ...WEEK));
  const level = (horizon * meanOver(series.daily.cost, 0, days)) / (series.baseline * move);
  return Number.isFinite(level) ? clamp(level, 0, MAX_LEVEL) : 1;
}

/** Both arrays have a row for each advertiser. */
export interface Features {
  names: string[];
  values: Float32Array;
  levels: Float32Array;
}

/** The series must all be of the market's source and day. */
export function computeFeatures(
  everyone: AdvertiserSeries[],
  market: MarketSeries,
  { horizon }: FallSettings,
  names: string[],
): Features {
  const features = names.map(findFeature);
  const values = new Float32Array(everyone.length * names.length);
  const marketTotals = accumulateMeasures(market.index);
  const levels = new Float32Array(everyone.length * LEVEL_COUNT);
  let cell = 0;
  let levelCell = 0;
  for (const series of everyone) {
    const { cost } = series.daily;
    const view: View = {
      series,
      market,
      totals: accumulateMeasures(series.daily),
      marketTotals,
      activeDays: countActiveDays(cost),
      idleDays: countIdleDays(cost),
      age: countAge(cost),
      date: new Date(series.timeline.asOf * DAY_MS).getUTCDate(),
      units: summarizeUnits(series),
    };
    for (const feature of features) values[cell++] = feature(view);
    for (const days of LEVEL_DAYS) levels[levelCell++] = computeLevel(series, market, horizon, days);
  }
  return { names, values, levels };
}

export function joinFeatures(names: string[], blocks: Features[]): Features {
  function join(key: 'values' | 'levels'): Float32Array {
    const joined = new Float32Array(sumBy(blocks, (block) => block[key].length));
    let offset = 0;
    for (const block of blocks) {
      joined.set(block[key], offset);
      offset += block[key].length;
    }
    return joined;
  }
  return { names, values: join('values'), levels: join('levels') };
}
