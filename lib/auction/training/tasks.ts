/** The heavy halves of the auction's jobs, which run in a worker. */
import type { Candidate } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import type { Progress } from '../../base/progress.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import type { IntentRow } from '../logs/replay-buffer-store.ts';
import { type Choice, mechanismOf } from '../mechanism/choice.ts';
import type { LearnedModel } from '../mechanism/deep-gsp.ts';
import type { Intents } from '../mechanism/features.ts';
import { audit } from './audit.ts';
import { frontier } from './frontier.ts';
import { type BufferedLog, challenge, split } from './gate.ts';
import type { AuctionSettings } from './settings.ts';

/** JSON lines, as the store gave them. */
export interface PackedLogs {
  logs: Uint8Array;
  intents: Uint8Array;
  timeZone: string;
}

type LogRow = Omit<BufferedLog, 'user'> & {
  user: string;
  ads: Candidate[];
  mechanism: string;
  intent_as_of: string | null;
};

function* linesIn<Row>(bytes: Uint8Array): Generator<Row> {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let start = 0, end = buffer.indexOf('\n'); end >= 0; start = end + 1, end = buffer.indexOf('\n', start)) {
    yield JSON.parse(buffer.toString('utf8', start, end));
  }
}

/** Oldest first. Each log gets the intents that it was served with or, if it came from elsewhere, the last before it. */
export function unpackLogs(packed: PackedLogs): BufferedLog[] {
  const snapshots = new Map<string, Map<string, IntentRow['intent']>>();
  for (const { as_of, unit_id, intent } of linesIn<IntentRow>(packed.intents)) {
    snapshots.set(as_of, (snapshots.get(as_of) ?? new Map()).set(unit_id, intent));
  }
  const [newestFirst, zone] = [[...snapshots.keys()], zoneNamed(packed.timeZone)];
  function intentsOf({ time, mechanism, intent_as_of }: LogRow): Intents | undefined {
    const day = mechanism ? intent_as_of : newestFirst.find((one) => one < formatDay(zone.dayOf(Date.parse(time))));
    return snapshots.get(day ?? '');
  }
  const logs = Array.from(linesIn<LogRow>(packed.logs), (row) => {
    // Named one by one, so that all logs get one compact shape.
    const { id, time, slots, slot_weights, reserve, shown, partial, mechanism, ads: candidates } = row;
    const [user, served, intents] = [JSON.parse(row.user), mechanism ? { mechanism } : null, intentsOf(row)];
    return { id, time, slots, slot_weights, reserve, user, candidates, shown, served, partial, intents };
  });
  // The bytes are as large as the logs, and would be held until the task ends.
  packed.logs = new Uint8Array();
  return logs.sort((one, other) => (one.time + one.id < other.time + other.id ? -1 : 1));
}

type Learning = { packed: PackedLogs; settings: AuctionSettings; champion?: LearnedModel };

export const auctionTasks = {
  trainAuction({ packed, settings, champion }: Learning, progress: Progress) {
    progress('Correcting the predicted rates', 0);
    return challenge(unpackLogs(packed), settings, champion, (share) => progress('Learning', share));
  },

  auditAuction: ({ packed, choice, tolerance }: { packed: PackedLogs; choice: Choice; tolerance: number }) =>
    audit(split(unpackLogs(packed)).heldOut, mechanismOf(choice), tolerance),

  traceFrontier: ({ packed, settings }: Learning, progress: Progress) =>
    frontier(unpackLogs(packed), settings, (share) => progress('Learning at each weight', share)),
};
