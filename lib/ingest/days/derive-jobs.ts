/** Works out a source's days from its reports, imports and closings. Of two runs at once, the later to start stands. */
import { isDeepStrictEqual } from 'node:util';
import type { Day } from '../../base/day.ts';
import { sumOf } from '../../base/numbers.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { stamp } from '../deliveries.ts';
import { listImports } from '../imports/store.ts';
import { type DayTotals, sumDays } from '../reports/store.ts';
import { dueByReports, type Evidence, judgeDays } from './closing.ts';
import { type Cause, listDays, noteChanges, type SourceDay } from './store.ts';

type Claims = Omit<Evidence, 'totals'>;

const NO_REPORTS: DayTotals = { rows: 0, cost: '0', spenders: 0, advertisers: 0 };

/** A quick run sums closed days again only while they have no more rows than this. */
const QUICK_ROWS = 200_000;

async function readClaims(store: Store, source: string): Promise<Claims> {
  const [imports, closings] = await Promise.all([
    listImports(store),
    store.query<{ day: Day; cause: Cause }>('SELECT day, cause FROM closings WHERE source = {source:String}', {
      source,
    }),
  ]);
  const closedBy = (cause: Cause): Day[] => closings.filter((row) => row.cause === cause).map(({ day }) => day);
  const files = imports
    .filter(({ kind, state }) => kind === 'reports' && (state === 'published' || state === 'done'))
    .flatMap(({ sources, today }) => sources.map((held) => ({ ...held, today })))
    .filter((held) => held.source === source);
  return { files, confirmed: new Set(closedBy('sender')), dueThrough: Math.max(-1, ...closedBy('later-reports')) };
}

/** The changed days whose new totals could decide something, or are cheap to get. */
function urgent(changed: SourceDay[], { files, confirmed, dueThrough }: Claims): SourceDay[] {
  const filed = files.map(({ days, today }) => Math.min(days[days.length - 1], today - 1));
  const claimedThrough = Math.max(dueThrough, ...confirmed, ...filed);
  const isCheap = sumOf(changed, ({ state, rows }) => (state === 'closed' ? rows : 0)) <= QUICK_ROWS;
  // Of a day that nobody calls complete, it matters only whether it has more than a single row.
  return changed.filter(({ day, state, rows }) => (state === 'closed' ? isCheap : day <= claimedThrough || rows < 2));
}

/**
 * Returns the day that streamed reports have newly made due, if any. A busy stream can afford a quick run every second;
 * the sums that it puts off are made by the next full one.
 */
export async function deriveDays(store: Store, source: string, { quick = false } = {}): Promise<Day | undefined> {
  const derived = stamp();
  // A claim is made after its reports are noted, so it is read before them.
  const claims = await readClaims(store, source);
  const [stored, notes] = await Promise.all([
    listDays(store, source),
    store.query<{ day: Day; changes: number; streamed: boolean }>(
      'SELECT day, changes, streamed FROM day_changes FINAL WHERE source = {source:String}',
      { source },
    ),
  ]);
  const before = new Map(stored.map((row) => [row.day, row]));
  const after = new Map(before);
  const rowOf = (day: Day): SourceDay =>
    after.get(day) ?? { source, day, state: 'open', expected: 0, changes: 0, ...NO_REPORTS };

  const changed = notes.flatMap(({ day, changes }) =>
    rowOf(day).changes === changes ? [] : { ...rowOf(day), changes },
  );
  const summed = quick ? urgent(changed, claims) : changed;
  const summedDays = summed.map(({ day }) => day);
  const sums = await sumDays(store, source, summedDays);
  for (const old of summed) {
    const now = sums.get(old.day) ?? NO_REPORTS;
    // Features read `spenders`, so a restatement must not reach back through it into earlier scores.
    const { spenders } = old.state === 'closed' && old.rows === now.rows ? old : now;
    after.set(old.day, { ...old, ...now, spenders });
  }

  const totals = new Map([...after].filter(([, { rows }]) => rows > 0));
  const streamed = notes.filter((note) => note.streamed).map(({ day }) => day);
  const due = dueByReports(totals, streamed);
  const isNewlyDue = due > claims.dueThrough;
  // While a closing is owed, its day stays marked as changed, so that the next run finds it if this one is killed.
  if (isNewlyDue) await noteChanges(store, [{ source, days: [due] }]);

  const verdicts = judgeDays({ ...claims, totals });
  const news = [...new Set([...after.keys(), ...verdicts.keys()])]
    .map((day) => ({ ...rowOf(day), ...(verdicts.get(day) ?? { state: 'open', expected: 0 }) }))
    .filter((row) => !isDeepStrictEqual(row, before.get(row.day)))
    .map((row) => ({ ...row, derived }));
  await store.insert('days', news);
  return isNewlyDue ? due : undefined;
}
