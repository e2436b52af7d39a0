/** Sets and reports the champion's share of live traffic, and takes it back if a protected metric falls. */
import { isEqual } from 'es-toolkit';
import { raiseAlerts } from '../../alerts/jobs.ts';
import { UserError } from '../../base/errors.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { listCards, loadChampionId } from '../../registry/store.ts';
import { AUCTION } from '../training/store.ts';
import { type AbTest, analyzeAbTest, type TestData } from './ab-test.ts';
import { type Expectations, expectRatios, type Forecast, findBreach } from './guardrail.ts';
import {
  findBaselinePeriod,
  findResultPeriod,
  findSettledTime,
  isSettling,
  listGuardedPeriods,
  type Period,
} from './periods.ts';
import { changeRollout, hasStarted, listTests, type Rollout, type RolloutSettings, type Test } from './rollout.ts';
import {
  loadAuctionGroups,
  loadFinalResults,
  loadRollout,
  loadRolloutHistory,
  proposeRollout,
  saveFinalResult,
} from './store.ts';

const formatNow = (): string => new Date().toISOString();

/** Applies a change until the stored rollout reflects it, so that no concurrent change is overwritten. */
async function updateRollout(store: Store, change: (current: Rollout) => Promise<Rollout>): Promise<Rollout> {
  for (;;) {
    const stored = await loadRollout(store);
    const next = await change(stored.rollout);
    if (isEqual(next, stored.rollout)) return next;
    await proposeRollout(store, stored, next);
  }
}

/** Returns the rollout, after starting a new test if the settings or the champion have changed. */
export const syncRollout = (store: Store, change: Partial<RolloutSettings> = {}): Promise<Rollout> =>
  updateRollout(store, async (current) => {
    const champion = (await loadChampionId(store, AUCTION)) ?? null;
    if (change.share && !champion) {
      throw new UserError('conflict', 'There is no learned mechanism to give traffic to.', 'adkeep auction train');
    }
    return changeRollout(current, change, champion, formatNow());
  });

async function loadTestData(store: Store, test: Test, period: Period): Promise<TestData> {
  if (test.split !== 'market' || test.share === 1) return { groups: await loadAuctionGroups(store, period, 'arm') };
  return {
    groups: await loadAuctionGroups(store, period, 'armAndMarket'),
    marketsBefore: await loadAuctionGroups(store, findBaselinePeriod(test), 'market'),
  };
}

const measureTest = async (store: Store, test: Test, now: string): Promise<AbTest> =>
  analyzeAbTest(await loadTestData(store, test, findResultPeriod(test, now)));

async function loadExpectations(store: Store, test: Rollout, now: string): Promise<Expectations> {
  const card = (await listCards(store)).find(({ id }) => id === test.mechanism);
  return expectRatios(test, (card?.gate ?? {}) as Forecast, hasStarted(test) && isSettling(test, now));
}

export type LiveTest = Omit<Test, 'first'> & {
  /** Whether the result measures a full rollout. It does not in a split by request, or before bidders have settled. */
  measures_rollout: boolean;
  settled_at: string;
  experiment: AbTest;
};

/** Reports on the newest `limit` tests, newest first. */
export async function reportTests({ store }: Context, limit = Number.POSITIVE_INFINITY): Promise<LiveTest[]> {
  await syncRollout(store);
  const finalResults = await loadFinalResults(store);
  const now = formatNow();
  const reports: LiveTest[] = [];
  const tests = listTests(await loadRolloutHistory(store)).reverse();
  for (const test of tests.slice(0, limit)) {
    const { first: _, ...settings } = test;
    reports.push({
      ...settings,
      measures_rollout: test.split !== 'request' && test.share < 1 && !isSettling(test, now),
      settled_at: findSettledTime(test),
      experiment: finalResults.get(test.test) ?? (await measureTest(store, test, now)),
    });
  }
  return reports;
}

export type RolloutReport = Omit<Rollout, 'first'> & {
  champion: string | null;
  expected: Expectations;
  /** The result of the newest test, which is also the first of `tests`. */
  experiment: AbTest;
  tests: LiveTest[];
};

const REPORTED_TESTS = 10;

export async function reportRollout(context: Context): Promise<RolloutReport> {
  const { store } = context;
  const rollout = await syncRollout(store);
  const { first: _, ...settings } = rollout;
  const tests = await reportTests(context, REPORTED_TESTS);
  return {
    ...settings,
    champion: (await loadChampionId(store, AUCTION)) ?? null,
    expected: await loadExpectations(store, rollout, formatNow()),
    experiment: tests[0]?.experiment ?? analyzeAbTest({ groups: [] }),
    tests,
  };
}

export async function setShare(context: Context, change: Partial<RolloutSettings>): Promise<RolloutReport> {
  await syncRollout(context.store, change);
  return reportRollout(context);
}

/** Stores the result of each test whose feedback window has closed, so that it outlasts the test's logs. */
export async function finalizeTests({ store, settings }: Context): Promise<void> {
  const finalResults = await loadFinalResults(store);
  const closedBefore = Date.now() - 60_000 * settings.feedbackWindowMinutes;
  for (const test of listTests(await loadRolloutHistory(store))) {
    if (!test.until || Date.parse(test.until) > closedBefore || finalResults.has(test.test)) continue;
    await saveFinalResult(store, test.test, await measureTest(store, test, test.until));
  }
}

/** Takes the share back if a protected metric has fallen past the guardrail. Only an operator can give it again. */
export async function checkGuardrail(context: ServiceContext): Promise<void> {
  const { store } = context;
  const test = await syncRollout(store);
  if (!hasStarted(test) || test.share === 0 || test.share === 1) return;
  const now = formatNow();
  await context.caughtUp();
  const expectations = await loadExpectations(store, test, now);
  for (const period of listGuardedPeriods(test, now)) {
    const reason = findBreach(await loadTestData(store, test, period), expectations, test.guardrail);
    if (!reason) continue;
    const message = `The auction's test of ${test.mechanism} has ended. ${reason} GSP now runs every auction.`;
    const id = `drift:auction:${test.since}`;
    // The alert comes first, so that a crash between the two writes cannot lose it.
    await raiseAlerts(context, [{ id, time: now, source: DEFAULT_SOURCE, message, kind: 'drift' }]);
    await updateRollout(store, async (current) =>
      current.share > 0 ? { ...current, share: 0, until: formatNow(), pulled_back: true, reason } : current,
    );
    return context.log.warn(message);
  }
}
