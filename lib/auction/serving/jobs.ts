/** Serves live auctions from memory. Two background jobs refresh the champion and send the logs. */
import { Counter } from 'prom-client';
import type { AuctionRequest, AuctionResult } from '../../../schemas/generated.ts';
import { formatTime } from '../../base/day.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { bindJob, type RecurringJob } from '../../platform/queue/job.ts';
import { createTimer } from '../../platform/queue/timer.ts';
import { findNewestIntentDay, loadIntents } from '../logs/buffer-store.ts';
import { deepGsp, type LearnedMechanism, usesIntents } from '../mechanism/deep-gsp.ts';
import type { Intents } from '../mechanism/features.ts';
import { gsp, runAuction } from '../mechanism/mechanism.ts';
import { loadRollout } from '../rollout/jobs.ts';
import { assignArm, INITIAL_ROLLOUT } from '../rollout/rollout.ts';
import { loadChampionMechanism } from '../training/store.ts';
import { createLogQueue, type LogSink } from './log-queue.ts';

export interface Auctioneer {
  run(request: AuctionRequest): AuctionResult;
  /** Stops the background jobs, and sends the remaining logs. */
  stop(): Promise<void>;
}

export function startAuctioneer<Chunk>(context: ServiceContext, sink: LogSink<Chunk>): Auctioneer {
  const { store, settings, metrics } = context;
  const createCounter = (name: string, help: string, labelNames: string[] = []): Counter =>
    new Counter({ name, help, labelNames, registers: [metrics.registry] });
  const auctionsRun = createCounter('adkeep_auctions_total', 'Auctions run.', ['mechanism']);
  const logsDropped = createCounter('adkeep_auction_logs_dropped_total', 'Logs that found no room.');

  const control: LearnedMechanism = gsp();
  let rollout = INITIAL_ROLLOUT;
  let champion: LearnedMechanism | undefined;
  let snapshot: { day: string | null; intents?: Intents } = { day: null };

  async function refresh(): Promise<void> {
    rollout = await loadRollout(context);
    const stored = await loadChampionMechanism(store);
    const day = await findNewestIntentDay(store);
    if (!day || !stored || !usesIntents(stored.model)) snapshot = { day };
    else if (day !== snapshot.day || !snapshot.intents) snapshot = { day, intents: await loadIntents(store, day) };
    if (stored?.id !== champion?.model) champion = stored && deepGsp(stored.model, stored.id);
  }

  function chooseMechanism(requestId: string): { mechanism: LearnedMechanism; exploration?: number } {
    const { arm, explorationSeed } = assignArm(requestId, rollout, settings.auctionExploration);
    return champion && arm === 'champion'
      ? { mechanism: champion, exploration: explorationSeed }
      : { mechanism: control };
  }

  const timer = createTimer();
  const logQueue = createLogQueue(sink, {
    onBatchReady: () => timer.wake('auction-flush'),
    onDrop: (logs) => logsDropped.inc(logs),
  });
  // These work on this process's memory, so every replica runs them on a timer of its own.
  const jobs: RecurringJob[] = [
    { name: 'auction-refresh', service: 'scorer', everySeconds: 1, run: refresh },
    { name: 'auction-flush', service: 'scorer', everySeconds: 1, run: logQueue.flush },
  ];
  const stopping = new AbortController();
  timer.start(jobs.map((job) => bindJob(job, context, stopping.signal)));

  return {
    run(request) {
      const { mechanism, exploration } = chooseMechanism(request.id);
      const auction = { intents: snapshot.intents, ...request };
      const result = runAuction(mechanism, auction, mechanism.score(auction, exploration));
      auctionsRun.inc({ mechanism: mechanism.name });
      logQueue.add({
        time: formatTime(Date.now()),
        shown: result.winners.map(({ unit_id, slot, cpc }) => ({ unit_id, slot, cpc })),
        served: { mechanism: mechanism.name, model: mechanism.model, exploration, intent_as_of: snapshot.day },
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
