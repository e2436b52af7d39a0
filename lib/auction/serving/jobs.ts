/** Live auctions. They are answered from memory, while the store is read and written behind their back. */

import { crc32 } from 'node:zlib';
import { Counter } from 'prom-client';
import type { AuctionLog, AuctionRequest, AuctionResult } from '../../../schemas/generated.ts';
import { formatTime } from '../../base/day.ts';
import { seeded } from '../../base/random.ts';
import type { Service } from '../../platform/process/service.ts';
import { createTimer } from '../../platform/queue/timer.ts';
import { intentsOn, newestIntentDay } from '../logs/replay-buffer-store.ts';
import type { LogSink } from '../logs/store.ts';
import { type LearnedMechanism, learned } from '../mechanism/deep-gsp.ts';
import type { Intents } from '../mechanism/features.ts';
import { gsp, runAuction } from '../mechanism/mechanism.ts';
import { currentRollout, type Rollout } from '../rollout/jobs.ts';
import { championMechanism } from '../training/store.ts';
import { readsIntent } from './batch-jobs.ts';

/** Logs are packed at about this many ads, while they are still young garbage. Packs go out each second, or sooner. */
const [PACK_ADS, PACKS_TO_SEND] = [2000, 100];
/** While the sink is down, logs past this many packs are dropped and counted. Auctions go on. */
const MOST_WAITING_PACKS = 1500;

export interface Auctioneer {
  run(request: AuctionRequest): AuctionResult;
  /** Sends the logs that are left. */
  stop(): Promise<void>;
}

export function startAuctioneer<Packed>(service: Service, sink: LogSink<Packed>): Auctioneer {
  const { store, settings, metrics } = service;
  const counter = (name: string, help: string, labelNames: string[] = []): Counter =>
    new Counter({ name, help, labelNames, registers: [metrics.registry] });
  const served = counter('adkeep_auctions_total', 'Auctions run.', ['mechanism']);
  const dropped = counter('adkeep_auction_logs_dropped_total', 'Logs that found no room.');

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
    const draw = seeded(crc32(id), Date.parse(rollout.since ?? '') % 2 ** 32);
    if (draw() >= rollout.share) return { mechanism: control };
    const explores = draw() < settings.auctionExploration;
    return { mechanism: champion, exploration: explores ? Math.floor(2 ** 31 * draw()) : undefined };
  }

  const waiting: Packed[] = [];
  let open = { logs: [] as AuctionLog[], ads: 0 };
  function pack(): void {
    if (waiting.length >= MOST_WAITING_PACKS) dropped.inc(open.logs.length);
    else if (open.logs.length > 0) waiting.push(sink.pack(open.logs));
    open = { logs: [], ads: 0 };
  }
  async function flush(): Promise<void> {
    if (waiting.length < PACKS_TO_SEND) pack();
    for (let left = waiting.length; left > 0; left -= PACKS_TO_SEND) {
      const packs = waiting.slice(0, PACKS_TO_SEND);
      await sink.send(packs);
      waiting.splice(0, packs.length);
    }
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
      const time = formatTime(Date.now());
      const how = { mechanism: mechanism.name, model: mechanism.model, exploration, intent_as_of: snapshot.day };
      const shown = result.winners.map(({ unit_id, slot, cpc }) => ({ unit_id, slot, cpc }));
      open.logs.push({ id, time, slots, slot_weights, reserve, user, candidates, shown, served: how });
      open.ads += 1 + candidates.length;
      if (open.ads >= PACK_ADS) {
        pack();
        if (waiting.length === PACKS_TO_SEND) timer.wake('auction-flush');
      }
      return result;
    },
    async stop() {
      await timer.stop();
      pack();
      await flush();
    },
  };
}
