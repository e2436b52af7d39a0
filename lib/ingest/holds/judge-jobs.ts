/** Judges a source's closed days: which advertisers and values to hold, and how far the whole market slumped. */
import { isDeepStrictEqual } from 'node:util';
import { range } from 'es-toolkit';
import { groupBy } from '../../base/collections.ts';
import { type Day, type DayRange, NEVER } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { SourceDay } from '../days/totals.ts';
import { BASELINE_DAYS, findGaps, listAbsences, MAX_HELD_DAYS } from './absences.ts';
import type { Outlier, UnitSpend } from './hold.ts';
import { computeLevels } from './levels.ts';
import {
  computeTypicalCosts,
  findInflatedDays,
  findJumps,
  type Jump,
  MIN_JUMP_WITHOUT_CLICKS,
  OUTLIER_HISTORY_DAYS,
  selectOutliers,
} from './outliers.ts';
import { buildPanel } from './panel.ts';
import {
  type DayHolds,
  listHolds,
  listReleases,
  loadJumpySpend,
  loadSpend,
  type Release,
  type Slice,
} from './store.ts';

/** Gaps and slumps concern the whole market, so a sample of about this many units is enough to find them. */
const SAMPLE_UNITS = 2000;

/** The most unit-days that are decoded here at once, and the most that ClickHouse screens for outliers at once. */
const MAX_LOADED_ROWS = 500_000;
const MAX_SCREENED_ROWS = 10_000_000;

const countUnits = (days: SourceDay[]): number => Math.max(1, ...days.map(({ rows }) => rows));

const spanDays = (days: SourceDay[]): DayRange => ({ from: days[0].day, through: days[days.length - 1].day });

function sliceAdvertisers(days: SourceDay[], maxRows: number): Slice[] {
  const count = Math.ceil((countUnits(days) * days.length) / maxRows);
  const whole = { source: days[0].source, ...spanDays(days) };
  return range(count).map((index) => ({ ...whole, low: index / count, high: (index + 1) / count }));
}

/** Returns each day's level, and the absences that begin on `from` or later. */
async function judgeMarket(store: Store, closed: SourceDay[], from: Day) {
  // The baseline's own first day looks two weeks back.
  const read = closed.filter(({ day }) => day >= from - BASELINE_DAYS - 14);
  const days = read.map(({ day }) => day);
  const share = Math.min(1, SAMPLE_UNITS / countUnits(read));
  const sampleSlice = { source: read[0].source, ...spanDays(read), low: 0, high: share };
  const sample = buildPanel(await loadSpend(store, sampleSlice), days);
  const levels = computeLevels(sample);
  const gaps = findGaps({ ...sample, levels }).filter(({ first }) => first >= from - MAX_HELD_DAYS);
  const absences = share === 1 ? [listAbsences({ ...sample, levels }, gaps)] : [];
  if (share < 1 && gaps.some(({ first }) => first >= from)) {
    for (const slice of sliceAdvertisers(read, MAX_LOADED_ROWS)) {
      absences.push(listAbsences({ ...buildPanel(await loadSpend(store, slice), days), levels }, gaps));
    }
  }
  return { levels: new Map(days.map((day, index) => [day, levels[index]])), absences: absences.flat() };
}

async function judgeValues(store: Store, closed: SourceDay[], from: Day): Promise<Outlier[]> {
  const typicalCosts = computeTypicalCosts(closed.map((row) => ({ ...row, cost: Number(row.cost) })));
  if (typicalCosts.size === 0) return [];
  const minFirst = MIN_JUMP_WITHOUT_CLICKS * Math.min(...typicalCosts.values());
  const read = closed.filter(({ day }) => day >= from - OUTLIER_HISTORY_DAYS);
  const jumps: Jump[][] = [];
  for (const slice of sliceAdvertisers(read, MAX_SCREENED_ROWS)) {
    const units = await loadJumpySpend(store, slice, from, minFirst);
    jumps.push(units.flatMap((unit) => findJumps(unit, typicalCosts)).filter(({ day }) => day >= from));
  }
  const factors = findInflatedDays(jumps.flat(), read);
  const units: UnitSpend[][] = [];
  for (const day of factors.keys()) {
    units.push(await loadSpend(store, { source: read[0].source, from: day, through: day, low: 0, high: 1 }));
  }
  return selectOutliers(jumps.flat(), units.flat(), factors);
}

/**
 * A released value or advertiser is read as it stands. When a whole day is released, or was closed although nobody
 * spent, its missing advertisers have stopped together at once.
 */
function applyReleases(holds: DayHolds, releases: Release[], isEmptyDay: boolean): DayHolds {
  const ids = new Set(releases.filter(({ day }) => day === holds.day).map(({ id }) => id));
  const absences = holds.absences
    .filter(({ advertiser_id }) => !ids.has(advertiser_id))
    .map((absence) => (ids.has('') || isEmptyDay ? { ...absence, stoppedOn: holds.day } : absence));
  const outliers = holds.outliers.filter((held) => !['', held.unit_id, held.advertiser_id].some((id) => ids.has(id)));
  return { ...holds, absences, outliers };
}

interface Judgement {
  /** The level of each closed day from the first revised one on. */
  levels: Map<Day, number>;
  /** The holds of the days on which they differ from the stored ones. */
  changedHolds: DayHolds[];
}

/** Judges again all that a change to the day `revised` can alter. `days` are all of the source's days, in order. */
export async function judgeDays(store: Store, source: string, days: SourceDay[], revised: Day): Promise<Judgement> {
  const closed = days.filter(({ state }) => state === 'closed');
  // An absence that began up to this day may still have been running on the revised one.
  const from = closed.filter(({ day }) => day < revised).slice(-MAX_HELD_DAYS)[0]?.day ?? revised;
  const [stored, releases] = await Promise.all([
    listHolds(store, source, { from, through: NEVER }),
    listReleases(store, source),
  ]);
  const [market, outliers] = closed.some(({ day }) => day >= from)
    ? await Promise.all([judgeMarket(store, closed, from), judgeValues(store, closed, from)])
    : [{ levels: new Map<Day, number>(), absences: [] }, []];

  const absencesByDay = groupBy(market.absences, ({ first }) => first);
  const outliersByDay = groupBy(outliers, ({ day }) => day);
  const changedHolds = days.flatMap(({ day, spenders }) => {
    if (day < from) return [];
    const found = {
      source,
      day,
      absences: (absencesByDay.get(day) ?? []).map(({ first: _, ...absence }) => absence),
      outliers: (outliersByDay.get(day) ?? []).map(({ day: _, ...outlier }) => outlier),
    };
    const holds = applyReleases(found, releases, spenders === 0);
    const before = stored.find((row) => row.day === day) ?? { source, day, absences: [], outliers: [] };
    return isDeepStrictEqual(holds, before) ? [] : [holds];
  });
  return { levels: new Map([...market.levels].filter(([day]) => day >= revised)), changedHolds };
}
