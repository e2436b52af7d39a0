/** An intent as an objective over predicted rates, for ranking tags or for bidding (DSPN, section 5.4). */
import type { CandidateTag, Score } from '../../../schemas/generated.ts';
import { sumOf } from '../../base/numbers.ts';
import { DEFINITIONS, INDICATORS, type Measure } from '../features/indicators.ts';

const RATES = ['pctr', 'pcvr', 'pcost'] as const;
type Rate = (typeof RATES)[number];

export const MOST_TAGS = 100_000;

/** Exponents: traffic is worth pctr^a · pcvr^b · pcost^c to this advertiser. */
export type Objective = Record<Rate, number>;

/** What a fixed sum of money buys, as powers of the rates: clicks are 1 / pcost, impressions 1 / (pctr · pcost). */
const BOUGHT: Record<Measure, Objective> = {
  cost: { pctr: 0, pcvr: 0, pcost: 0 },
  impressions: { pctr: -1, pcvr: 0, pcost: -1 },
  clicks: { pctr: 0, pcvr: 0, pcost: -1 },
  carts: { pctr: 0, pcvr: 0, pcost: -1 },
  favorites: { pctr: 0, pcvr: 0, pcost: -1 },
  conversions: { pctr: 0, pcvr: 1, pcost: -1 },
  revenue: { pctr: 0, pcvr: 1, pcost: -1 },
};

/** For an advertiser whose intent is not known. */
export const CONVERSIONS_PER_COST = BOUGHT.conversions;

/** An intent weighs the logs of indicators, and each indicator is a product of powers of the rates. So they add up. */
export function objectiveOf(intent: Score['intent']): Objective {
  const objective = { pctr: 0, pcvr: 0, pcost: 0 };
  for (const indicator of INDICATORS) {
    const [top, bottom = 'cost'] = DEFINITIONS[indicator] as readonly Measure[];
    for (const rate of RATES) objective[rate] += (intent[indicator] ?? 0) * (BOUGHT[top][rate] - BOUGHT[bottom][rate]);
  }
  return objective;
}

/** A predicted rate of zero counts as this share of the candidates' mean, which keeps its log finite. */
const LEAST_SHARE = 0.01;

/** Best first. A score is the log of a tag's worth over that of the average candidate. */
export function rankTags<Tag extends CandidateTag>(objective: Objective, tags: Tag[]): Array<Tag & { score: number }> {
  const means = RATES.map((rate) => sumOf(tags, (tag) => tag[rate]) / tags.length);
  const scoreOf = (tag: Tag): number =>
    RATES.reduce(
      (score, rate, index) =>
        score + objective[rate] * Math.log(means[index] > 0 ? Math.max(LEAST_SHARE, tag[rate] / means[index]) : 1),
      0,
    );
  return tags.map((tag) => ({ ...tag, score: scoreOf(tag) })).sort((a, b) => b.score - a.score);
}
