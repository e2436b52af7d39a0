/**
 * The net spend that a coupon budget gains in a simulated market, by how its advertisers are chosen. Cohorts come one
 * after another, each with the same budget. The product plans each from the trials before it, seeing only the future
 * that its own plan brings about; the gain is then counted against the other future.
 */

import { sum } from '../lib/base/numbers.ts';
import { seeded } from '../lib/base/random.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { fitModel } from '../lib/churn/training/fit-in-parallel.ts';
import type { Candidate } from '../lib/coupons/candidates.ts';
import { BY_RISK, type Trial, targetingFrom } from '../lib/coupons/evidence.ts';
import { planCoupons, type Targeting } from '../lib/coupons/plan.ts';
import { DEFAULT_START } from '../lib/simulator/marketplace.ts';
import { simulatedMarket } from '../test/support/market.ts';
import { anyone, cohort, type Subject } from './cohorts.ts';
import { compare, type Row } from './harness.ts';

const [COHORTS, COHORT_SIZE] = [60, 1000];
const [BUDGET, CAP] = [40_000, 250];
/** What uplift learns depends on who happens to be held out, so the whole experiment is run with several salts. */
const SALTS = 10;

interface Policy {
  targeting(trials: Trial[]): Targeting;
  lotteryShare?: number;
  admit?(candidate: Candidate): Candidate;
}

const chance = seeded(0);
const atRandom = (): Targeting => ({ name: 'risk', saving: ({ offer }) => offer * (1 + chance()) });

/** Ours starts by risk and pays for its own lottery. The others have none to pay for. */
const POLICIES: Record<string, Policy> = {
  ours: { targeting: targetingFrom },
  'by risk': { targeting: () => BY_RISK, lotteryShare: 0 },
  'at random among those at risk': { targeting: atRandom, lotteryShare: 0 },
  'at random': { targeting: atRandom, lotteryShare: 0, admit: anyone },
};

/** For each cohort, the spend gained less the coupons' cost, for each 1 of budget. */
function gains(cohorts: Subject[][], { targeting, lotteryShare, admit }: Policy, salt: string): number[] {
  const trials: Trial[] = [];
  return cohorts.map((subjects, day) => {
    const subjectOf = new Map(subjects.map((subject) => [subject.candidate.advertiser_id, subject]));
    const candidates = subjects.map(({ candidate }) => admit?.(candidate) ?? candidate);
    const plan = planCoupons(candidates, targeting(trials), { day, budget: BUDGET, cap: CAP, salt, lotteryShare });
    let gain = 0;
    for (const chosen of plan) {
      const { treated, untreated } = subjectOf.get(chosen.advertiser_id) as Subject;
      const future = chosen.treated ? treated : untreated;
      trials.push({ ...chosen, ...future });
      gain += future.spend - future.cost - untreated.spend;
    }
    return gain / BUDGET;
  });
}

export default async function (): Promise<Row[]> {
  const past = simulatedMarket({ advertisers: 500, seed: 102 }, 60);
  const model = await fitModel([past], defaultSettings(), DEFAULT_START + 59);
  // Not the default seed, on which the targeting's design was chosen.
  const market = { advertisers: COHORTS * COHORT_SIZE, seed: 2 };
  const cohorts = Array.from({ length: COHORTS }, (_, index) =>
    cohort({ ...market, shard: { index, count: COHORTS } }, model, CAP),
  );
  const runs = Object.entries(POLICIES).map(([name, policy]) => ({
    name,
    salts: Array.from({ length: SALTS }, (_, salt) => gains(cohorts, policy, String(salt))),
  }));
  const rowsFrom = (first: number, name: string): Row[] => {
    const means = runs.map(({ name, salts }) => {
      const each = salts.map((run) => sum(run.slice(first)) / (COHORTS - first));
      console.error(`${name}, from cohort ${first + 1}: ${each.map((gain) => gain.toFixed(2)).join(' ')}`);
      return [name, sum(each) / SALTS];
    });
    return compare({ name, unit: 'net spend gained per 1 of budget', goal: 1 }, Object.fromEntries(means));
  };
  return [
    ...rowsFrom(0, 'Coupons, whole experiment (simulated)'),
    ...rowsFrom(COHORTS / 2, 'Coupons, second half (simulated)'),
  ];
}
