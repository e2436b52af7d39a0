/** Serves live auctions from memory. Two background jobs refresh the champion and send the logs. */
import { Counter } from 'prom-client';
import type { AuctionRequest, AuctionResult } from '../../../schemas/generated.ts';
import { formatTime } from '../../base/day.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { bindJob, type RecurringJob } from '../../platform/queue/job.ts';
import { createTimer } from '../../platform/queue/timer.ts';
import { loadModel } from '../../registry/store.ts';
import { findNewestIntents, type IntentSnapshot, loadSnapshot, takeSnapshot } from '../logs/intent-store.ts';
import type { LearnedMechanism } from '../mechanism/deep-gsp.ts';
import type { Intents } from '../mechanism/features.ts';
import { gsp, runAuction } from '../mechanism/mechanism.ts';
import { createMechanism, type MechanismModel, usesIntents } from '../mechanism/spec.ts';
import { syncRollout } from '../rollout/jobs.ts';
import { assignArm, INITIAL_ROLLOUT } from '../rollout/rollout.ts';
import { createLogQueue, type LogSink } from './log-queue.ts';

export interface Auctioneer {
  run(request: AuctionRequest): AuctionResult;
  /** Stops the background jobs, and sends the remaining logs. */
  stop(): Promise<void>;
}

export function startAuctioneer(context: ServiceContext, sink: LogSink): Auctioneer {
  const { store, settings, metrics } = context;
  const createCounter = (name: string, help: string, labelNames: string[] = []): Counter =>
    new Counter({ name, help, labelNames, registers: [metrics.registry] });
  const auctionsRun = createCounter('adkeep_auctions_total', 'Auctions run.', ['mechanism']);
  const logsDropped = createCounter('adkeep_auction_logs_dropped_total', 'Logs that found no room.');

  const control: LearnedMechanism = gsp();
  let rollout = INITIAL_ROLLOUT;
  let champion = control;
  let snapshot: Partial<IntentSnapshot> & { intents?: Intents } = {};
  let hasServed = false;

  /** A server that runs no auctions takes no snapshots. */
  async function refreshSnapshot(needsIntents: boolean): Promise<typeof snapshot> {
    const newest = await findNewestIntents(store);
    if (!newest || !(needsIntents || hasServed)) return { day: newest?.day };
    if (newest.id === snapshot.id && (snapshot.intents || !needsIntents)) return snapshot;
    if (needsIntents) return { ...newest, intents: await loadSnapshot(store, newest) };
    await takeSnapshot(store, newest);
    return newest;
  }

  /** The test and its mechanism change together, so that no auction is logged under another mechanism's test. */
  async function refresh(): Promise<void> {
    const next = await syncRollout(store);
    if (next.share === 0) rollout = next;
    const id = (next.share > 0 && next.mechanism) || undefined;
    const model = id ? await loadModel<MechanismModel>(store, id) : undefined;
    snapshot = await refreshSnapshot(model !== undefined && usesIntents(model));
    if (id !== champion.model) champion = model ? createMechanism({ model, id }) : control;
    rollout = next;
  }

  const timer = createTimer(context.writes);
  const logQueue = createLogQueue(sink, {
    onBatchReady: () => timer.wake('auction-flush'),
    onDrop: () => logsDropped.inc(),
  });
  // These work on this process's memory, so every replica runs them on a timer of its own.
  const jobs: RecurringJob[] = [
    { name: 'auction-refresh', service: 'scorer', everySeconds: 1, run: refresh },
    { name: 'auction-flush', service: 'scorer', everySeconds: 1, neverRests: true, run: logQueue.flush },
  ];
  const stopping = new AbortController();
  timer.start(jobs.map((job) => bindJob(job, context, stopping.signal)));

  return {
    run(request) {
      hasServed = true;
      const { arm, explorationSeed: exploration } = assignArm(request, rollout, settings.auctionExploration);
      const mechanism = arm === 'champion' ? champion : control;
      const auction = { intents: snapshot.intents, ...request };
      const result = runAuction(mechanism, auction, mechanism.score(auction, exploration));
      auctionsRun.inc({ mechanism: mechanism.name });
      logQueue.add({
        time: formatTime(Date.now()),
        shown: result.winners.map(({ unit_id, slot, cpc }) => ({ unit_id, slot, cpc })),
        served: {
          mechanism: mechanism.name,
          model: mechanism.model,
          exploration,
          intent_as_of: snapshot.day,
          intent_snapshot: snapshot.id,
          test: arm && rollout.test,
        },
        ...request,
      });
      return result;
    },
    async stop() {
      stopping.abort();
      await timer.stop();
      await logQueue.drain();
    },
  };
}
