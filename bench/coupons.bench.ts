/**
 * Measures the net spend that a coupon budget gains in a simulated market, under each targeting policy. Cohorts come
 * one after another, each with the same budget. A policy plans each cohort from the earlier ones, and observes only the
 * outcomes of its own choices. The gain is then counted against the outcome without a coupon.
 */

import { sum } from '../lib/base/numbers.ts';
import { seededRandom } from '../lib/base/random.ts';
import { createScorer } from '../lib/calls/model/score.ts';
import { toFallSettings } from '../lib/calls/model/settings.ts';
import { trainCallModel } from '../lib/calls/model/train.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { fitModel } from '../lib/churn/training/fit-in-parallel.ts';
import type { CouponCandidate } from '../lib/coupons/candidates.ts';
import { planCoupons, type Targeting } from '../lib/coupons/plan.ts';
import { chooseTargeting, RISK_TARGETING, type Trial } from '../lib/coupons/trial-analysis.ts';
import { DEFAULT_START } from '../lib/simulator/advertisers/marketplace.ts';
import { simulatedMarket } from '../test/support/market.ts';
import { makeEligible, type Subject, simulateCohort } from './cohorts.ts';
import { compare, type Row } from './harness.ts';

const TRAINING_DAYS = 120;
const COHORTS = 20;
const COHORT_SIZE = 1000;
const BUDGET = 2000;
const CAP = 250;
/** What uplift learns depends on who happens to be held out, so the whole experiment is run with several salts. */
const SALTS = 10;

interface Policy {
  targeting(trials: Trial[]): Targeting;
  lotteryShare?: number;
  admit?(candidate: CouponCandidate): CouponCandidate;
}

const random = seededRandom(0);
const atRandom = (): Targeting => ({ name: 'risk', expectedSaving: ({ offer }) => offer * (1 + random()) });

/** Our policy starts by risk, and pays for its own random exploration. The other policies do not explore. */
const POLICIES: Record<string, Policy> = {
  ours: { targeting: chooseTargeting },
  'by risk': { targeting: () => RISK_TARGETING, lotteryShare: 0 },
  'at random from the call list': { targeting: atRandom, lotteryShare: 0 },
  'at random': { targeting: atRandom, lotteryShare: 0, admit: makeEligible },
};

/** Returns, for each cohort, the spend gained less the coupons' cost, for each 1 of budget. */
function computeGains(cohorts: Subject[][], { targeting, lotteryShare, admit }: Policy, salt: string): number[] {
  const trials: Trial[] = [];
  return cohorts.map((subjects, day) => {
    const subjectById = new Map(subjects.map((subject) => [subject.candidate.advertiser_id, subject]));
    const candidates = subjects.map(({ candidate }) => admit?.(candidate) ?? candidate);
    const plan = planCoupons(candidates, targeting(trials), { day, budget: BUDGET, cap: CAP, salt, lotteryShare });
    let gain = 0;
    for (const chosen of plan) {
      const { treated, untreated } = subjectById.get(chosen.advertiser_id) as Subject;
      const outcome = chosen.treated ? treated : untreated;
      trials.push({ ...chosen, ...outcome });
      gain += outcome.spend - outcome.cost - untreated.spend;
    }
    return gain / BUDGET;
  });
}

export default async function (): Promise<Row[]> {
  const past = simulatedMarket({ advertisers: 500, seed: 102 }, TRAINING_DAYS);
  const through = DEFAULT_START + TRAINING_DAYS - 1;
  const fall = toFallSettings({ fallHorizonDays: 28 });
  const models = {
    churn: await fitModel([past], defaultSettings(), through),
    calls: createScorer(fall, (await trainCallModel([{ ...past, level: 'advertiser' }], fall, through)).model),
  };
  // The targeting was designed on the simulator's default seed, so this market uses another.
  const market = { advertisers: COHORTS * COHORT_SIZE, seed: 2 };
  const cohorts = Array.from({ length: COHORTS }, (_, index) =>
    simulateCohort({ ...market, shard: { index, count: COHORTS } }, models, CAP),
  );
  const runs = Object.entries(POLICIES).map(([name, policy]) => ({
    name,
    salts: Array.from({ length: SALTS }, (_, salt) => computeGains(cohorts, policy, String(salt))),
  }));
  const buildRows = (first: number, name: string): Row[] => {
    const means = runs.map(({ name, salts }) => {
      const meansBySalt = salts.map((run) => sum(run.slice(first)) / (COHORTS - first));
      console.error(`${name}, from cohort ${first + 1}: ${meansBySalt.map((gain) => gain.toFixed(2)).join(' ')}`);
      return [name, sum(meansBySalt) / SALTS];
    });
    return compare({ name, unit: 'net spend gained per 1 of budget', goal: 1 }, Object.fromEntries(means));
  };
  return [
    ...buildRows(0, 'Coupons, whole experiment (simulated)'),
    ...buildRows(COHORTS / 2, 'Coupons, second half (simulated)'),
  ];
}
