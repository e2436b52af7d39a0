/**
 * The named inputs of the call list's model. Nearly all are ratios, so one model serves advertisers of every size. A
 * feature that cannot be computed is NaN.
 */
import { DAY_MS } from '../../base/day.ts';
import { zeros } from '../../base/numbers.ts';
import type { MarketSeries } from './market.ts';
import { type AdvertiserSeries, type DailyMeasures, MEASURES, SERIES_DAYS } from './series.ts';
import { summarizeUnits, UNIT_SUMMARY_NAMES, type UnitSummary } from './unit-summary.ts';

type Measure = (typeof MEASURES)[number];

/** The days from the first number of days ago, up to but not including the second. */
type Span = readonly [from: number, until: number];

const WEEK: Span = [0, 7];
const MONTH: Span = [0, 28];
const EARLIER: Span = [28, SERIES_DAYS];
const ALL: Span = [0, SERIES_DAYS];

/** Prefix sums, from which the mean of any span takes one subtraction. */
function accumulate(values: number[]): number[] {
  const sums = zeros(values.length + 1);
  for (let ago = 0; ago < values.length; ago++) sums[ago + 1] = sums[ago] + values[ago];
  return sums;
}

function spanMean(sums: number[], span: Span): number {
  const until = Math.min(span[1], sums.length - 1);
  return until > span[0] ? (sums[until] - sums[span[0]]) / (until - span[0]) : Number.NaN;
}

type PrefixSums = Record<Measure, number[]>;

const accumulateAll = (daily: DailyMeasures): PrefixSums =>
  Object.fromEntries(MEASURES.map((measure) => [measure, accumulate(daily[measure])])) as PrefixSums;

/** What the features of one advertiser are computed from. */
interface View {
  series: AdvertiserSeries;
  market: MarketSeries;
  own: PrefixSums;
  typical: PrefixSums;
  /** Prefix sums of whether it spent, and of its squared spend. */
  active: number[];
  squares: number[];
  /** The number of days since it last spent, and since it first did. */
  idleDays: number;
  age: number;
  dayOfMonth: number;
  units: UnitSummary;
}

type Feature = (view: View) => number;

const change = (sums: number[], span: Span, base: Span): number => spanMean(sums, span) / spanMean(sums, base);

/** The change in a measure between two spans, beyond the typical advertiser's. */
const beyondMarket = ({ own, typical }: View, measure: Measure, span: Span, base: Span): number =>
  change(own[measure], span, base) / change(typical[measure], span, base);

const name = ([from, until]: Span): string => `days ${from} to ${until}`;

// biome-ignore format: the spans that end today, and then the earlier ones
const SPEND_SPANS: Span[] = [
  [0, 1], [0, 2], [0, 3], [0, 5], WEEK, [0, 10], [0, 14], [0, 21], [0, 56], ALL,
  [1, 2], [3, 7], [7, 14], [14, 21], [21, 28], [28, 35], [28, 56], [56, SERIES_DAYS],
];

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

function findPeak({ series }: View, [from, until]: Span): number {
  const { cost } = series.daily;
  let peak = from;
  for (let ago = from; ago < Math.min(until, cost.length); ago++) if (cost[ago] > cost[peak]) peak = ago;
  return peak;
}

const variation = ({ own, squares }: View, span: Span): number =>
  spanMean(squares, span) / spanMean(own.cost, span) ** 2;

const spendFeatures: Record<string, Feature> = {
  ...Object.fromEntries(
    SPEND_SPANS.map((span) => [`spend, ${name(span)}`, (view: View) => beyondMarket(view, 'cost', span, MONTH)]),
  ),
  'raw spend, last 2 days': ({ own }) => change(own.cost, [0, 2], MONTH),
  'raw spend, last week': ({ own }) => change(own.cost, WEEK, MONTH),
  'spend, last day against its week': (view) => beyondMarket(view, 'cost', [0, 1], WEEK),
  'spend, last 3 days against a week before': (view) => beyondMarket(view, 'cost', [0, 3], [7, 10]),
  'spend, last week against the week before': (view) => beyondMarket(view, 'cost', WEEK, [7, 14]),
  'spend, last week against the long run': (view) => beyondMarket(view, 'cost', WEEK, ALL),
  'size against the market': ({ series, market }) => series.baseline / market.medianBaseline,
  'recent size against the market': ({ series, market, own }) =>
    (change(own.cost, [0, 3], MONTH) * series.baseline) / market.medianBaseline,
};

const rhythmFeatures: Record<string, Feature> = {
  ...Object.fromEntries(
    ([[0, 3], WEEK, [0, 14], MONTH, EARLIER] as Span[]).map((span) => [
      `active, ${name(span)}`,
      ({ active }: View) => spanMean(active, span),
    ]),
  ),
  'active since its start': ({ active, age }) => spanMean(active, [0, age]),
  'days idle': ({ idleDays }) => idleDays,
  'days idle against its longest break': (view) => view.idleDays / (1 + measureBreaks(view).longest),
  'breaks a day': (view) => measureBreaks(view).count / view.age,
  // These two are shares of the history, or they would tell the model the date.
  'unbroken run': ({ series: { daily }, idleDays }) => countRun(daily.cost, idleDays) / Math.min(28, daily.cost.length),
  age: ({ series, age }) => age / series.daily.cost.length,
  'variation, last week': (view) => variation(view, WEEK),
  'variation, last month': (view) => variation(view, MONTH),
  'variation, earlier': (view) => variation(view, EARLIER),
  'peak day': (view) => view.series.daily.cost[findPeak(view, MONTH)] / spanMean(view.own.cost, MONTH),
  'days since its peak': (view) => findPeak(view, MONTH),
};

const DAYS_IN_MONTH = 30;

/** These tell a monthly budget that has run out from an advertiser that has left. */
const calendarFeatures: Record<string, Feature> = {
  'day of the month, if slowing': ({ own, dayOfMonth }) =>
    change(own.cost, [0, 2], MONTH) < 0.5 ? dayOfMonth : Number.NaN,
  'month to date against last month': ({ own, dayOfMonth }) =>
    (dayOfMonth * change(own.cost, [0, dayOfMonth], [dayOfMonth, dayOfMonth + DAYS_IN_MONTH])) / DAYS_IN_MONTH,
  "last month's end against its start": ({ own, dayOfMonth }) =>
    change(own.cost, [dayOfMonth, dayOfMonth + 4], [dayOfMonth + 4, dayOfMonth + DAYS_IN_MONTH]),
};

const marketFeatures: Record<string, Feature> = {
  "the market's move": ({ market }) => market.recentMove,
};

/** Only changes are read. The level of a result mostly names the advertiser, which a model then learns by heart. */
const resultFeatures: Record<string, Feature> = Object.fromEntries(
  (['impressions', 'clicks', 'conversions', 'revenue'] as const).flatMap((measure) => {
    const perCost = (view: View, span: Span, base: Span): number =>
      beyondMarket(view, measure, span, base) / beyondMarket(view, 'cost', span, base);
    return [
      [`${measure} per cost, last week`, (view: View) => perCost(view, WEEK, ALL)],
      [`${measure} per cost, last fortnight`, (view: View) => perCost(view, [0, 14], [14, SERIES_DAYS])],
    ];
  }),
);

const unitFeatures: Record<string, Feature> = {
  ...Object.fromEntries(UNIT_SUMMARY_NAMES.map((key) => [key, ({ units }: View) => units[key]])),
  'live units': ({ own, active }) => spanMean(own.liveUnits, MONTH) / spanMean(active, MONTH),
  'live units, last day': ({ own }) => change(own.liveUnits, [0, 1], MONTH),
  'live units, last week': ({ own }) => change(own.liveUnits, WEEK, MONTH),
};

/** Intent enters through satisfaction, which weighs a unit's results by it. Its own weights only name the advertiser. */
const churnFeatures: Record<string, Feature> = Object.fromEntries(
  (['risk', 'spendAtRisk', 'satisfaction'] as const).map((key) => [
    `DSPN ${key}`,
    ({ series: { churn } }: View) => (churn ? churn[key] / churn.cost : Number.NaN),
  ]),
);

const FEATURES = {
  ...churnFeatures,
  ...spendFeatures,
  ...rhythmFeatures,
  ...calendarFeatures,
  ...marketFeatures,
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

/** Returns one row of the named features for each series. They must all be of the market's source and day. */
export function computeFeatures(everyone: AdvertiserSeries[], market: MarketSeries, names: string[]): Float32Array {
  const features = names.map(findFeature);
  const rows = new Float32Array(everyone.length * names.length);
  const typical = accumulateAll(market.index);
  let cell = 0;
  for (const series of everyone) {
    const { cost } = series.daily;
    const view: View = {
      series,
      market,
      own: accumulateAll(series.daily),
      typical,
      active: accumulate(cost.map((value) => (value > 0 ? 1 : 0))),
      squares: accumulate(cost.map((value) => value * value)),
      idleDays: cost.findIndex((value) => value > 0),
      age: cost.findLastIndex((value) => value > 0) + 1,
      dayOfMonth: new Date(series.timeline.asOf * DAY_MS).getUTCDate(),
      units: summarizeUnits(series),
    };
    for (const feature of features) rows[cell++] = feature(view);
  }
  return rows;
}
