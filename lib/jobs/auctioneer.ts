/** Live auctions. They are answered from memory, while the store is read and written behind their back. */
import { createHash } from 'node:crypto';
import { Counter } from 'prom-client';
import type { AuctionLog, AuctionRequest, AuctionResult } from '../../schemas/generated.ts';
import type { Intents } from '../auction/features.ts';
import { type LearnedMechanism, learned } from '../auction/learned.ts';
import { gsp, runAuction } from '../auction/mechanism.ts';
import type { Service } from '../service/service.ts';
import { createTimer } from '../service/timer.ts';
import { intentsOn, newestIntentDay } from '../store/auctions.ts';
import { championMechanism } from '../store/mechanisms.ts';
import { currentRollout, type Rollout } from './auction-rollout.ts';
import { readsIntent } from './auction-run.ts';

/** Logs go out in batches of about this many ads, or each second. */
const BATCH_ADS = 20_000;
/** While the sink is down, logs past this many batches are dropped and counted. Auctions go on. */
const MOST_WAITING_BATCHES = 50;

export interface Auctioneer {
  run(request: AuctionRequest): AuctionResult;
  /** Sends the logs that are left. */
  stop(): Promise<void>;
}

export function startAuctioneer(service: Service, sendLogs: (logs: AuctionLog[]) => Promise<unknown>): Auctioneer {
  const { store, settings, metrics } = service;
  const registers = [metrics.registry];
  const served = new Counter({
    name: 'adkeep_auctions_total',
    help: 'Auctions run.',
    labelNames: ['mechanism'],
    registers,
  });
  const dropped = new Counter({
    name: 'adkeep_auction_logs_dropped_total',
    help: 'Logs that found no room.',
    registers,
  });

  const control = gsp();
  let rollout: Rollout | undefined;
  let champion: LearnedMechanism | undefined;
  let snapshot: { day: string | null; intents?: Intents } = { day: null };

  async function refresh(): Promise<void> {
    rollout = await currentRollout(service);
    const reigning = await championMechanism(store);
    const day = await newestIntentDay(store);
    if (day && reigning && readsIntent(reigning.model)) {
      if (day !== snapshot.day || !snapshot.intents) snapshot = { day, intents: await intentsOn(store, day) };
    } else snapshot = { day };
    if (reigning?.id !== champion?.model) champion = reigning && learned(reigning.model, reigning.id);
  }

  /** By the request's id alone, so that a retry gets the same answer from any replica, and no bid has a say. */
  function assign(id: string): { mechanism: LearnedMechanism; exploration?: number } {
    if (!champion || !rollout?.share) return { mechanism: control };
    const digest = createHash('sha1').update(`${rollout.since} ${id}`).digest();
    if (digest.readUInt32LE(0) / 2 ** 32 >= rollout.share) return { mechanism: control };
    const explores = digest.readUInt32LE(4) / 2 ** 32 < settings.auctionExploration;
    return { mechanism: champion, exploration: explores ? digest.readUInt32LE(8) >>> 1 : undefined };
  }

  const waiting: AuctionLog[][] = [];
  let batch = { logs: [] as AuctionLog[], ads: 0 };
  function closeBatch(): void {
    if (waiting.length >= MOST_WAITING_BATCHES) dropped.inc(batch.logs.length);
    else if (batch.logs.length > 0) waiting.push(batch.logs);
    batch = { logs: [], ads: 0 };
  }
  async function flush(): Promise<void> {
    if (waiting.length === 0) closeBatch();
    for (; waiting.length > 0; waiting.shift()) await sendLogs(waiting[0]);
  }

  const timer = createTimer(service);
  timer.start([
    { name: 'auction-refresh', role: 'scorer', everyMs: 1000, run: refresh },
    { name: 'auction-flush', role: 'scorer', everyMs: 1000, run: flush },
  ]);

  return {
    run(request) {
      const { mechanism, exploration } = assign(request.id);
      const { id, slots, slot_weights, reserve, user, candidates } = request;
      const auction = { id, slots, slot_weights, reserve, user, candidates, intents: snapshot.intents };
      const result = runAuction(mechanism, auction, mechanism.lines(auction, exploration));
      served.inc({ mechanism: mechanism.name });
      batch.logs.push({
        id,
        time: new Date().toISOString(),
        slots,
        slot_weights,
        reserve,
        user,
        candidates,
        shown: result.winners.map(({ unit_id, slot, cpc }) => ({ unit_id, slot, cpc })),
        served: { mechanism: mechanism.name, model: mechanism.model, exploration, intent_as_of: snapshot.day },
      });
      batch.ads += 1 + candidates.length;
      if (batch.ads >= BATCH_ADS) {
        closeBatch();
        timer.wake('auction-flush');
      }
      return result;
    },
    async stop() {
      await timer.stop();
      closeBatch();
      await flush();
    },
  };
}
