/** Draws the labelled advertiser-days that a call model learns from. */
import { clamp } from 'es-toolkit';
import type { Level } from '../../../schemas/generated.ts';
import { mostFrequent, sampleEvenly } from '../../base/collections.ts';
import type { Day } from '../../base/day.ts';
import { indices } from '../../base/numbers.ts';
import { seededRandom } from '../../base/random.ts';
import type { MarketHistory } from '../../churn/windows/history.ts';
import { isClosed } from '../../churn/windows/timeline.ts';
import { computeFeatures, type Features, joinFeatures, listFeatureNames } from './features.ts';
import { labelSeries, type Outcome } from './label.ts';
import { computeRecentPace, summarizeMarket } from './market.ts';
import { type AdvertiserSeries, buildSeries } from './series.ts';
import type { FallSettings } from './settings.ts';

/** All of one source's history that is at hand, and whom its calls are about. */
export interface CallHistory extends MarketHistory {
  level: Level;
}

export interface Example {
  id: string;
  day: Day;
  /** The share of its baseline that it has dropped so far, which is what the rule goes by. */
  dropSoFar: number;
  /** The outcome over the horizon. The latest days have only that of its first half. */
  outcome?: Outcome;
  earlyOutcome?: Outcome;
}

export interface Examples {
  examples: Example[];
  /** One row for each example. */
  features: Features;
  /** About how many examples there would be if none had been left out. */
  population: number;
}

/** An example has at least this many days behind it. */
const MIN_PAST_DAYS = 14;

/** Neighbouring days say nearly the same, so only this share of the advertiser-days is drawn, within these limits. */
const EXAMPLE_SHARE = 1 / 3;
const MIN_EXAMPLES = 6000;
const MAX_EXAMPLES = 16_000;
/** A day has at least this many examples if it can, so that they show the market's move. */
const MIN_EXAMPLES_A_DAY = 300;
const MAX_SIGNALS = 32;

/** Lists the closed days on which an example can end, given that `days` more must be known by `through`. */
function listExampleDays({ calendar }: MarketHistory, days: number, through: Day): Day[] {
  const closed = indices(through + 1 - days - calendar.first, calendar.first).filter((day) => isClosed(calendar, day));
  return closed.slice(MIN_PAST_DAYS - 1);
}

/** Chooses the days, and the share of each day's advertisers, for one of several sources. */
function planSample(history: CallHistory, days: Day[], settings: FallSettings, sources: number) {
  const probes = sampleEvenly(days.toReversed(), 3);
  const found = probes.flatMap((day) => buildSeries(history, day, history.level, settings)).length;
  const eachDay = Math.max(1, found / probes.length);
  const count = clamp(EXAMPLE_SHARE * eachDay * days.length, MIN_EXAMPLES / sources, MAX_EXAMPLES / sources);
  const wanted = Math.min(eachDay, Math.max(MIN_EXAMPLES_A_DAY, count / days.length));
  return { days: sampleEvenly(days.toReversed(), Math.ceil(count / wanted)), share: wanted / eachDay };
}

/** Draws examples whose outcome, or at least its first half, is known by `through`. */
export function drawExamples(histories: CallHistory[], settings: FallSettings, through: Day): Examples {
  const units = histories.flatMap(({ advertisers }) => advertisers.flatMap((advertiser) => advertiser.units));
  const signals = units.flatMap((unit) => Object.keys(unit.signals ?? {}));
  const names = listFeatureNames(mostFrequent(signals, MAX_SIGNALS));
  const earlyDays = Math.ceil(settings.horizon / 2);
  const examples: Example[] = [];
  const blocks: Features[] = [];
  let population = 0;
  const random = seededRandom(0);
  for (const history of histories) {
    const candidates = listExampleDays(history, earlyDays, through);
    if (candidates.length === 0) continue;
    const { days, share } = planSample(history, candidates, settings, histories.length);
    for (const day of days) {
      const everyone = buildSeries(history, day, history.level, settings, () => random() < share);
      const market = summarizeMarket(everyone, settings);
      const outcomes = labelSeries(everyone, history.calendar, settings, through);
      const earlyOutcomes = labelSeries(everyone, history.calendar, settings, through, earlyDays);
      const labelled: AdvertiserSeries[] = [];
      for (const [row, series] of everyone.entries()) {
        const { id, baseline } = series;
        if (baseline === 0 || !(outcomes[row] ?? earlyOutcomes[row])) continue;
        const dropSoFar = market.recentMove - (settings.horizon * computeRecentPace(series)) / baseline;
        examples.push({ id, day, dropSoFar, outcome: outcomes[row], earlyOutcome: earlyOutcomes[row] });
        labelled.push(series);
      }
      population += (labelled.length / share) * (candidates.length / days.length);
      blocks.push(computeFeatures(labelled, market, settings, names));
    }
  }
  return { examples, features: joinFeatures(names, blocks), population };
}
