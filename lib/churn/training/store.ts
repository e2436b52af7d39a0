/** Loads what training reads: a sample of the history, the saved settings and earlier models. */

import { sumBy } from 'es-toolkit';
import type { Level } from '../../../schemas/generated.ts';
import type { Day, DayRange } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { listClosedRanges } from '../../ingest/days/store.ts';
import { estimateSourceSize } from '../../ingest/units/store.ts';
import { listState, putState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { formatModelKey } from '../../registry/models.ts';
import { loadModel } from '../../registry/store.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { readShard, sampleShards } from '../windows/store.ts';
import type { PackedMarket } from '../windows/unpack.ts';
import { trimStrayDays, type WeightedRange } from './last-day.ts';
import { mergeSettings } from './plan-retraining.ts';

const MAX_TRAINING_DAYS = 730;

/** A larger market is sampled by advertiser, so that training's memory does not grow with it. */
const MAX_UNIT_DAYS = 2_000_000;
/** This limit on reports and actions also bounds a sample whose units are busy or often restated. */
const MAX_SAMPLE_ROWS = 2_500_000;

export interface TrainingHistory {
  markets: PackedMarket[];
  first: Day;
  through: Day;
  /** When the reading began, in milliseconds. */
  readAt: number;
}

type ClosedRanges = ReturnType<typeof listClosedRanges>;

/** Lists the closed days of each source that training may read. */
export async function listTrainingRanges(store: Store): ClosedRanges {
  const ranges = await store.query<WeightedRange>(
    `SELECT source, min(day) AS first, max(day) AS last, toFloat64(sum(rows)) AS unitDays FROM days FINAL
     WHERE state = 'closed' GROUP BY source ORDER BY source`,
  );
  return trimStrayDays(ranges);
}

/** Lists each source's closed days, and throws if there are none. */
export async function requireClosedRanges(
  store: Store,
  list: typeof listClosedRanges = listClosedRanges,
): ClosedRanges {
  const ranges = await list(store);
  if (ranges.length > 0) return ranges;
  throw new UserError('too-little-data', 'No day is closed yet. Import daily reports first: adkeep import FILE');
}

/** Samples whole advertisers, the same ones every time, up to about `maxUnits` units or `maxRows` rows. */
export async function loadSample(
  store: Store,
  { source, level }: { source: string; level: Level },
  days: DayRange,
  maxUnits: number,
  maxRows: number = MAX_SAMPLE_ROWS,
): Promise<PackedMarket[]> {
  const { rowsEach } = await estimateSourceSize(store, source, days);
  const units = Math.min(maxUnits, Math.ceil(maxRows / rowsEach));
  const shards = await sampleShards(store, source, days.through, units, level === 'advertiser');
  return Promise.all(shards.map((shard) => readShard(store, shard, days)));
}

const countDays = ({ from, through }: DayRange): number => through + 1 - from;

/** Samples every source. Each gets a share of the limits in proportion to its number of days. */
export async function loadTrainingHistory(store: Store, { level }: ChurnSettings): Promise<TrainingHistory> {
  const readAt = Date.now();
  const ranges = (await requireClosedRanges(store, listTrainingRanges)).map(({ source, first, last }) => ({
    source,
    from: Math.max(first, last + 1 - MAX_TRAINING_DAYS),
    through: last,
  }));
  const totalDays = sumBy(ranges, countDays);
  const maxUnits = Math.ceil(MAX_UNIT_DAYS / totalDays);
  const markets: PackedMarket[] = [];
  for (const { source, ...days } of ranges) {
    const maxRows = (MAX_SAMPLE_ROWS * countDays(days)) / totalDays;
    markets.push(...(await loadSample(store, { source, level }, days, maxUnits, maxRows)));
  }
  return {
    markets,
    first: Math.min(...ranges.map(({ from }) => from)),
    through: Math.max(...ranges.map(({ through }) => through)),
    readAt,
  };
}

export const loadChurnModel = (store: Store, id: string): Promise<ChurnModel> => loadModel(store, id);

export const saveChurnSettings = (store: Store, settings: ChurnSettings): Promise<void> =>
  putState(store, `settings/${formatModelKey(settings)}`, settings);

/** Loads each target's settings. */
export const loadSavedSettings = (store: Store): Promise<ChurnSettings[]> => listState(store, 'settings/');

/** Completes the requested settings from the saved ones and the defaults. */
export const resolveSettings = async (store: Store, requested: Partial<ChurnSettings> = {}): Promise<ChurnSettings> =>
  mergeSettings(requested, await loadSavedSettings(store));
