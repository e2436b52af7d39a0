/** Turns an intent into an objective over predicted rates, for ranking tags or for bidding (DSPN, section 5.4). */

import { sumBy } from 'es-toolkit';
import type { CandidateTag, Score } from '../../../schemas/generated.ts';
import { INDICATOR_DEFINITIONS, INDICATORS, type Measure } from '../features/indicators.ts';

const RATES = ['pctr', 'pcvr', 'pcost'] as const;
type Rate = (typeof RATES)[number];

export const MAX_TAGS = 100_000;

/** An exponent for each rate. Traffic is worth pctr^a · pcvr^b · pcost^c to the advertiser. */
export type Objective = Record<Rate, number>;

/** What a fixed sum of money buys, as powers of the rates: clicks are 1 / pcost, impressions 1 / (pctr · pcost). */
const EXPONENTS_AT_FIXED_SPEND: Record<Measure, Objective> = {
  cost: { pctr: 0, pcvr: 0, pcost: 0 },
  impressions: { pctr: -1, pcvr: 0, pcost: -1 },
  clicks: { pctr: 0, pcvr: 0, pcost: -1 },
  carts: { pctr: 0, pcvr: 0, pcost: -1 },
  favorites: { pctr: 0, pcvr: 0, pcost: -1 },
  conversions: { pctr: 0, pcvr: 1, pcost: -1 },
  revenue: { pctr: 0, pcvr: 1, pcost: -1 },
};

/** The objective of an advertiser whose intent is not known. */
export const CONVERSIONS_PER_COST = EXPONENTS_AT_FIXED_SPEND.conversions;

/** An intent weighs the logs of indicators, and each indicator is a product of powers of the rates, so exponents add. */
export function toObjective(intent: Score['intent']): Objective {
  const objective = { pctr: 0, pcvr: 0, pcost: 0 };
  for (const indicator of INDICATORS) {
    // Spend is fixed, so dividing a plain measure by cost changes nothing.
    const [numerator, denominator = 'cost'] = INDICATOR_DEFINITIONS[indicator];
    for (const rate of RATES)
      objective[rate] +=
        (intent[indicator] ?? 0) *
        (EXPONENTS_AT_FIXED_SPEND[numerator][rate] - EXPONENTS_AT_FIXED_SPEND[denominator][rate]);
  }
  return objective;
}

/** A predicted rate of zero counts as this share of the candidates' mean, which keeps its log finite. */
const MIN_RELATIVE_RATE = 0.01;

/** Ranks the tags, best first. A score is the log of a tag's value over that of the average candidate. */
export function rankTags<Tag extends CandidateTag>(objective: Objective, tags: Tag[]): Array<Tag & { score: number }> {
  const means = RATES.map((rate) => sumBy(tags, (tag) => tag[rate]) / tags.length);
  const scoreTag = (tag: Tag): number =>
    RATES.reduce(
      (score, rate, index) =>
        score +
        objective[rate] * Math.log(means[index] > 0 ? Math.max(MIN_RELATIVE_RATE, tag[rate] / means[index]) : 1),
      0,
    );
  return tags.map((tag) => ({ ...tag, score: scoreTag(tag) })).sort((a, b) => b.score - a.score);
}
