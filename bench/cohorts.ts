/**
 * Simulated advertisers with real churn scores, and both of their futures: with a coupon and without. They do not
 * affect one another, and their luck is the same in both, so any plan can be judged exactly from these two runs.
 */

import { formatDay } from '../lib/base/day.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { scoreWindows } from '../lib/churn/scoring/score-windows.ts';
import { windowsOn } from '../lib/churn/windows/windows.ts';
import { type Candidate, candidateOf, type UnitScore } from '../lib/coupons/candidates.ts';
import type { Trial } from '../lib/coupons/evidence.ts';
import { OUTCOME_DAYS, RETENTION_DAYS } from '../lib/coupons/experiment.ts';
import { offerTo } from '../lib/coupons/plan.ts';
import { Marketplace, type MarketplaceOptions } from '../lib/simulator/marketplace.ts';
import { toMarket } from '../test/support/market.ts';

const HISTORY = 25;

type Future = Pick<Trial, 'spend' | 'retained' | 'cost'>;

export interface Subject {
  candidate: Candidate;
  treated: Future;
  untreated: Future;
}

function candidatesIn(market: Marketplace, model: ChurnModel): Candidate[] {
  const windows = windowsOn(toMarket(market.run(HISTORY)), market.day - 1, model.settings);
  const units = new Map<string, UnitScore[]>();
  scoreWindows(model, 'bench', windows).forEach((score, row) => {
    const unit = { ...score, category: windows[row].units[0].category };
    if (!units.get(score.advertiser_id)?.push(unit)) units.set(score.advertiser_id, [unit]);
  });
  return [...units.values()].map((own) => candidateOf(own, model.settings)).filter((one) => one.spend_at_risk > 0);
}

function futuresOf(market: Marketplace, coupons: [string, number][]): Future[] {
  const futures = new Map<unknown, Future>();
  for (const [id, amount] of coupons) {
    futures.set(id, { spend: 0, retained: false, cost: amount && market.giveCoupon(id, amount) ? amount : 0 });
  }
  for (let left = OUTCOME_DAYS; left > 0; left--) {
    const today = formatDay(market.day);
    for (const { date, advertiser_id, cost } of market.step().reports) {
      const future = futures.get(advertiser_id);
      if (!future || date !== today) continue;
      future.spend += cost;
      future.retained ||= left <= RETENTION_DAYS && cost > 0;
    }
  }
  return [...futures.values()];
}

/** The same candidate, with no bar to a coupon however safe it is. */
export const anyone = (candidate: Candidate): Candidate => ({ ...candidate, spend_at_risk: Infinity });

export function cohort(options: MarketplaceOptions, model: ChurnModel, cap: number): Subject[] {
  const [market, twin] = [new Marketplace(options), new Marketplace(options)];
  const candidates = candidatesIn(market, model);
  for (let day = 0; day < HISTORY; day++) twin.step();
  const coupons = candidates.map((one): [string, number] => [one.advertiser_id, offerTo(anyone(one), cap)[0].offer]);
  const treated = futuresOf(twin, coupons);
  const untreated = futuresOf(
    market,
    coupons.map(([id]) => [id, 0]),
  );
  return candidates.map((candidate, row) => ({ candidate, treated: treated[row], untreated: untreated[row] }));
}
