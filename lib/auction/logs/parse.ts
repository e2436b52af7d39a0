/** Turns the JSON lines that were read from the store into logs for training. It runs in a worker. */
import { pick } from 'es-toolkit';
import type { Candidate } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import type { Intents } from '../mechanism/features.ts';
import type { LoggedAuction } from '../mechanism/response-model.ts';
import { type CandidateExtra, EXTRA_REQUEST_FIELDS, REQUEST_COLUMNS, restoreCandidateExtra } from './extra-fields.ts';

/** Every log gets every field, so that they all have one shape. */
const ABSENT_FIELDS = Object.fromEntries(EXTRA_REQUEST_FIELDS.map((name) => [name, null]));

/** A `partial` log has kept only its shown ads. It informs the response model, but cannot be cleared again. */
export type BufferedLog = LoggedAuction & { partial?: boolean };

export interface SerializedLogs {
  logs: Uint8Array;
  intents: Uint8Array;
  timeZone: string;
}

export interface IntentRow {
  as_of: string;
  /** It is empty for the day's scores as they stand now. */
  snapshot: string;
  unit_id: string;
  intent: Record<string, number>;
}

type LogRow = Omit<BufferedLog, 'user'> & {
  user: string;
  extra: string;
  ads: Candidate[];
  ads_extra: CandidateExtra;
  mechanism: string;
  intent_as_of: string | null;
  intent_snapshot: string;
};

/** Decodes one line at a time, because the whole can exceed the longest string that Node allows. */
function* parseJsonLines<Row>(bytes: Uint8Array): Generator<Row> {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let start = 0;
  for (let end = buffer.indexOf('\n'); end >= 0; end = buffer.indexOf('\n', start)) {
    yield JSON.parse(buffer.toString('utf8', start, end));
    start = end + 1;
  }
}

/**
 * Returns the logs, oldest first, and releases their bytes. A log that adkeep served gets the intents that it was
 * served with. Any other log gets the last intents from before its day.
 */
export function parseLogs(serialized: SerializedLogs): BufferedLog[] {
  const snapshots = new Map<string, Map<string, IntentRow['intent']>>();
  const scoredDays = new Set<string>();
  for (const { as_of, snapshot, unit_id, intent } of parseJsonLines<IntentRow>(serialized.intents)) {
    const key = snapshot || as_of;
    snapshots.set(key, (snapshots.get(key) ?? new Map()).set(unit_id, intent));
    if (!snapshot) scoredDays.add(as_of);
  }
  const snapshotDays = [...scoredDays].sort().reverse();
  const zone = getTimeZone(serialized.timeZone);
  function findIntents({ time, mechanism, intent_as_of, intent_snapshot }: LogRow): Intents | undefined {
    if (intent_snapshot) return snapshots.get(intent_snapshot);
    const day = mechanism ? intent_as_of : snapshotDays.find((one) => one < formatDay(zone.dayAt(Date.parse(time))));
    return snapshots.get(day ?? '');
  }
  const logs: BufferedLog[] = Array.from(parseJsonLines<LogRow>(serialized.logs), (row) =>
    Object.assign(pick(row, REQUEST_COLUMNS), ABSENT_FIELDS, JSON.parse(row.extra || '{}'), {
      user: JSON.parse(row.user),
      candidates: restoreCandidateExtra(row.ads, row.ads_extra),
      time: row.time,
      shown: row.shown,
      served: row.mechanism ? { mechanism: row.mechanism } : null,
      partial: row.partial,
      intents: findIntents(row),
    }),
  );
  serialized.logs = new Uint8Array();
  return logs.sort((one, other) => (one.time + one.id < other.time + other.id ? -1 : 1));
}
