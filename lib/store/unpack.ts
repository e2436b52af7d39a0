/** Turns what the store read into a `Market`. It knows no engine, so that workers can do the decoding. */
import type { Target, Verb } from '../../schemas/generated.ts';
import {
  type AdvertiserHistory,
  type Calendar,
  type Market,
  NEVER,
  type PastAction,
  REPORT,
  REPORT_WIDTH,
  type UnitHistory,
} from '../churn/history.ts';
import type { Choice } from '../coupons/experiment.ts';
import type { Day } from '../day.ts';
import { type Block, blocksOf } from './native.ts';
import { replayVersions, type Version } from './versions.ts';

/** The results are in Native format, and only `members` is in order. */
export interface PackedMarket {
  source: string;
  calendar: Calendar;
  lastClosed: Day;
  /** For each imported file, the last closed day once it was in. */
  closedAfter: Map<number, Day>;
  /** By advertiser. */
  coupons?: Map<string, Choice[]>;
  members: Uint8Array;
  reports: Uint8Array[];
  actions: Uint8Array[];
}

/** A transfer list, which hands a market to a worker without a copy. Small results share their memory, and are left out. */
export const memoryOf = ({ reports, actions }: PackedMarket): ArrayBuffer[] =>
  [...reports, ...actions].flatMap(({ buffer, length }) => (length > Buffer.poolSize ? [buffer as ArrayBuffer] : []));

/** `unit` is a hash of the unit's id. `isFirst` starts an advertiser. `buckets` lists where its rows are kept. */
export type MemberRow = Record<'unit' | 'isFirst', number> &
  Record<'id' | 'advertiser' | 'category' | 'buckets', string>;
type ReportRow = Record<Exclude<keyof typeof REPORT | keyof Version, 'knownFrom' | 'knownUntil'> | 'unit', number>;
type ActionRow = Record<'unit' | 'day' | 'at' | 'arrival' | 'target' | 'verb' | 'oldValue' | 'newValue', number> & {
  targetId: string;
};

export const TARGETS: Target[] = ['tag', 'position', 'budget', 'unit'];
export const VERBS: Verb[] = ['add', 'change', 'delete', 'pause', 'resume'];

/** A block has at most 65,409 rows, so a row's place in a result is its block above its index in that block. */
const BLOCK_BITS = 17;
const ROW_MASK = 2 ** BLOCK_BITS - 1;

/** A counting sort. Unit `u` has the places from `starts[u]` up to `starts[u + 1]`. */
function groupByUnit(blocks: Block<{ unit: number }>[], indexOf: Map<number, number>): [Uint32Array, Uint32Array] {
  const starts = new Uint32Array(indexOf.size + 2);
  const owners = blocks.map(({ unit }) => {
    const owner = new Int32Array(unit.length);
    for (let row = 0; row < unit.length; row++) {
      owner[row] = row > 0 && unit[row] === unit[row - 1] ? owner[row - 1] : (indexOf.get(unit[row]) ?? -1);
      if (owner[row] >= 0) starts[owner[row] + 2]++;
    }
    return owner;
  });
  for (let unit = 1; unit < starts.length; unit++) starts[unit] += starts[unit - 1];
  const places = new Uint32Array(starts[starts.length - 1]);
  owners.forEach((owner, block) => {
    for (let row = 0; row < owner.length; row++) {
      if (owner[row] >= 0) places[starts[owner[row] + 1]++] = (block << BLOCK_BITS) | row;
    }
  });
  return [places, starts];
}

function fillReports(units: UnitHistory[], indexOf: Map<number, number>, packed: PackedMarket): void {
  const blocks = packed.reports.flatMap((bytes) => [...blocksOf<ReportRow>(bytes)]);
  const [places, starts] = groupByUnit(blocks, indexOf);
  const table = new Float64Array(places.length * REPORT_WIDTH);
  const dayAt = (place: number): Day => blocks[place >>> BLOCK_BITS].day[place & ROW_MASK];
  let at = 0;

  function copy(place: number, knownFrom: Day, knownUntil: Day): void {
    const block = blocks[place >>> BLOCK_BITS];
    const row = place & ROW_MASK;
    table[at + REPORT.day] = block.day[row];
    table[at + REPORT.knownFrom] = knownFrom;
    table[at + REPORT.knownUntil] = knownUntil;
    table[at + REPORT.endDay] = block.endDay[row];
    table[at + REPORT.impressions] = block.impressions[row];
    table[at + REPORT.clicks] = block.clicks[row];
    table[at + REPORT.cost] = block.cost[row];
    table[at + REPORT.conversions] = block.conversions[row];
    table[at + REPORT.revenue] = block.revenue[row];
    table[at + REPORT.carts] = block.carts[row];
    table[at + REPORT.favorites] = block.favorites[row];
    table[at + REPORT.gmv] = block.gmv[row];
    at += REPORT_WIDTH;
  }

  function versionAt(place: number): Version & { place: number } {
    const { segment, content, arrival, reportedAt, fromFile, known } = blocks[place >>> BLOCK_BITS];
    const row = place & ROW_MASK;
    const latest = fromFile[row] ? (packed.closedAfter.get(arrival[row]) ?? NEVER) : NEVER;
    return {
      place,
      segment: segment[row],
      content: content[row],
      arrival: arrival[row],
      reportedAt: reportedAt[row],
      fromFile: fromFile[row] === 1,
      known: Math.min(known[row], latest, packed.lastClosed),
    };
  }

  units.forEach((unit, index) => {
    const own = places.subarray(starts[index], starts[index + 1]);
    const first = at;
    if (own.some((place, row) => row > 0 && dayAt(place) < dayAt(own[row - 1])))
      own.sort((a, b) => dayAt(a) - dayAt(b));
    for (let row = 0, end = 1; row < own.length; row = end++) {
      const day = dayAt(own[row]);
      while (end < own.length && dayAt(own[end]) === day) end++;
      if (end === row + 1) copy(own[row], day, NEVER);
      else {
        const replayed = [...replayVersions(day, Array.from(own.subarray(row, end), versionAt))];
        // Sums of doubles depend on their order, and the order of arrival differs between a file and a stream.
        replayed.sort(([a, early], [b, late]) => a.segment - b.segment || early.knownFrom - late.knownFrom);
        for (const [{ place }, { knownFrom, knownUntil }] of replayed) copy(place, knownFrom, knownUntil);
      }
    }
    unit.reports = table.subarray(first, at);
  });
}

function fillActions(units: UnitHistory[], indexOf: Map<number, number>, packed: PackedMarket): void {
  const blocks = packed.actions.flatMap((bytes) => [...blocksOf<ActionRow>(bytes)]);
  const [places, starts] = groupByUnit(blocks, indexOf);
  const timeAt = (place: number): number => blocks[place >>> BLOCK_BITS].at[place & ROW_MASK];
  const arrivalAt = (place: number): number => blocks[place >>> BLOCK_BITS].arrival[place & ROW_MASK];

  function actionAt(place: number): PastAction {
    const { day, target, targetId, verb, oldValue, newValue } = blocks[place >>> BLOCK_BITS];
    const row = place & ROW_MASK;
    return {
      day: day[row],
      target: TARGETS[target[row]],
      targetId: targetId[row],
      verb: VERBS[verb[row]],
      oldValue: oldValue[row],
      newValue: newValue[row],
    };
  }

  units.forEach((unit, index) => {
    const own = Array.from(places.subarray(starts[index], starts[index + 1]));
    unit.actions = own.sort((a, b) => timeAt(a) - timeAt(b) || arrivalAt(a) - arrivalAt(b)).map(actionAt);
  });
}

export function unpackMarket(packed: PackedMarket): Market {
  const advertisers: AdvertiserHistory[] = [];
  const units: UnitHistory[] = [];
  const indexOf = new Map<number, number>();
  const noReports = new Float64Array(0);
  for (const { unit, id, advertiser, category, isFirst } of blocksOf<MemberRow>(packed.members)) {
    for (let row = 0; row < unit.length; row++) {
      if (isFirst[row])
        advertisers.push({ id: advertiser[row], units: [], coupons: packed.coupons?.get(advertiser[row]) });
      const history = { id: id[row], category: category[row], reports: noReports, actions: [] };
      indexOf.set(unit[row], units.push(history) - 1);
      advertisers[advertisers.length - 1].units.push(history);
    }
  }
  fillReports(units, indexOf, packed);
  fillActions(units, indexOf, packed);
  return { source: packed.source, calendar: packed.calendar, advertisers };
}
