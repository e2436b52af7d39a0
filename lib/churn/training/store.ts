/** The history that training and backtests read, and the settings that they go by. */
import type { Level } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { sumOf } from '../../base/numbers.ts';
import { closedDays } from '../../ingest/days/store.ts';
import type { Range } from '../../ingest/deliveries.ts';
import { bulkOf } from '../../ingest/units/store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { keptSettings } from '../../registry/store.ts';
import { type ChurnSettings, defaultSettings } from '../model/settings.ts';
import { readShard, sampleShards } from '../windows/store.ts';
import type { PackedMarket } from '../windows/unpack.ts';

const LONGEST_PAST_DAYS = 730;

/** A larger market is sampled by advertiser, so that the memory of training does not grow with it. */
const MOST_UNIT_DAYS = 2_000_000;
/** Of reports and actions in any sample, which bounds it where units are busy or much restated too. */
const MOST_ROWS = 2_500_000;

export const NO_CLOSED_DAY = 'No day is closed yet. Import daily reports first: adkeep import FILE';

export interface Past {
  markets: PackedMarket[];
  first: Day;
  through: Day;
}

/** The same advertisers every time, with about `units` units in all, or fewer if they would exceed `rows`. */
export async function readSample(
  store: Store,
  { source, level }: { source: string; level: Level },
  days: Range,
  units: number,
  rows: number = MOST_ROWS,
): Promise<PackedMarket[]> {
  const size = Math.min(units, Math.ceil(rows / (await bulkOf(store, source, days)).rowsEach));
  const shards = await sampleShards(store, source, days.through, size, level === 'advertiser');
  return Promise.all(shards.map((shard) => readShard(store, shard, days)));
}

export async function readPast(store: Store, { level }: ChurnSettings): Promise<Past> {
  const sources = await closedDays(store);
  if (!sources.length) throw new UserError('too-little-data', NO_CLOSED_DAY);
  const spans = sources.map(({ source, first, last }) => ({
    source,
    from: Math.max(first, last + 1 - LONGEST_PAST_DAYS),
    through: last,
  }));
  const days = sumOf(spans, ({ from, through }) => through + 1 - from);
  const markets: PackedMarket[] = [];
  for (const { source, ...span } of spans) {
    const rows = (MOST_ROWS * (span.through + 1 - span.from)) / days;
    markets.push(...(await readSample(store, { source, level }, span, Math.ceil(MOST_UNIT_DAYS / days), rows)));
  }
  return {
    markets,
    first: Math.min(...spans.map(({ from }) => from)),
    through: Math.max(...spans.map(({ through }) => through)),
  };
}

/** What was asked for, else what is kept for that level and task, else the defaults. Both default to the last trained. */
export async function settingsFor(store: Store, asked: Partial<ChurnSettings> = {}): Promise<ChurnSettings> {
  const kept = await keptSettings(store);
  const defaults = defaultSettings(asked.level ?? kept[0]?.level, asked.task ?? kept[0]?.task);
  const own = kept.find(({ level, task }) => level === defaults.level && task === defaults.task);
  const names = Object.keys(defaults) as (keyof ChurnSettings)[];
  const values = names.map((name) => [name, asked[name] ?? own?.[name] ?? defaults[name]]);
  return Object.fromEntries(values) as ChurnSettings;
}
