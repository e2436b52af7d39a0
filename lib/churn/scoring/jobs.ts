/** Scores closed days into the store, a piece at a time, so that memory does not grow with the market. */
import { Readable } from 'node:stream';
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { groupBy, sumOf } from '../../base/numbers.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { closedDays, listDays } from '../../ingest/days/store.ts';
import type { Range } from '../../ingest/deliveries.ts';
import { bulkOf } from '../../ingest/units/store.ts';
import type { Ports } from '../../platform/process/context.ts';
import { inWorker, SCORING_THREADS } from '../../platform/process/workers.ts';
import { scorerInUse } from '../../registry/jobs.ts';
import { type Kind, readModel } from '../../registry/store.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { NO_CLOSED_DAY } from '../training/store.ts';
import { HISTORY_DAYS } from '../windows/history.ts';
import { piecesOf, type Shard, shardsOf } from '../windows/store.ts';
import type { PackedMarket } from '../windows/unpack.ts';
import { RULE, type Scorer } from './scorer.ts';
import { markScored, type Scoring } from './store.ts';

/** A piece has about this many rows of reports and actions, and at most so many units. Four threads then fit in 2 GB. */
const PIECE = { rows: 500_000, units: 8000 };
/** There are a dozen shards, unless they would be smaller than a piece, or too large to list in memory. */
const SHARDS = { count: 12, units: 500_000 };

const historyOf = (day: Day, { window }: ChurnSettings): Range => ({
  from: day + 1 - window - HISTORY_DAYS,
  through: day,
});

export interface SourceDay {
  source: string;
  day: Day;
}

/** Plain JSON. It names its model, so a change of champion half way does not mix two models in a day. */
export interface ScoringPlan extends Scoring {
  settings: ChurnSettings;
  pieceUnits: number;
}

/** One more piece is in hand than there are `threads`, so that it is read while the others are scored. */
async function scorePieces(
  { store }: Ports,
  plan: ScoringPlan,
  shards: Shard[],
  threads: number,
  progress: Progress = noProgress,
): Promise<number> {
  const { day, run, settings } = plan;
  const model = plan.model === RULE ? undefined : await readModel(store, plan.model);
  const scorer = { id: plan.model, settings, model };
  const total = sumOf(shards, ({ units }) => units);
  let [done, scored] = [0, 0];
  // Each further worker would have to be warmed up and given memory, so a piece waits for one of these.
  const busy = new Set<Promise<unknown>>();
  async function scorePiece(read: () => Promise<PackedMarket>): Promise<void> {
    const market = await read();
    while (busy.size >= threads) await Promise.race(busy);
    const scoring: ReturnType<typeof inWorker<'score'>> = inWorker('score', {
      markets: [market],
      day,
      scorer,
      run,
    }).finally(() => busy.delete(scoring));
    busy.add(scoring);
    const { units, rows } = await scoring;
    await store.insert('scores', rows);
    [done, scored] = [done + market.members.id.length, scored + units];
    progress(`Scoring ${formatDay(day)}`, Math.min(1, done / total));
  }
  await Readable.from(piecesOf(store, shards, historyOf(day, settings), plan.pieceUnits)).forEach(scorePiece, {
    concurrency: threads + 1,
  });
  return scored;
}

/** Gives the number scored. Any process may run it, and more than once. */
export const scoreShard = (ports: Ports, plan: ScoringPlan, shard: Shard): Promise<number> =>
  scorePieces(ports, plan, [shard], 1);

export interface ScoreDayOptions extends SourceDay, Partial<Kind> {
  /** The one in use, unless given. */
  scorer?: Scorer;
  progress?: Progress;
  /** Scores the shards elsewhere, and gives the number scored. Unless given, this process does. */
  scoreShards?(plan: ScoringPlan, shards: Shard[]): Promise<number>;
}

export async function scoreDay(ports: Ports, options: ScoreDayOptions): Promise<ScoringPlan> {
  const { source, day, progress = noProgress } = options;
  const { scoreShards = (plan, shards) => scorePieces(ports, plan, shards, SCORING_THREADS, progress) } = options;
  const { id, settings, model } = options.scorer ?? (await scorerInUse(ports, options));
  const { level, task } = settings;
  const hindsight = model !== undefined && model.trainedThrough > day;
  const { units, rowsEach } = await bulkOf(ports.store, source, historyOf(day, settings));
  const pieceUnits = Math.min(PIECE.units, Math.ceil(PIECE.rows / rowsEach));
  const plan = { level, task, source, day, model: id, hindsight, run: Date.now(), settings, pieceUnits };
  const size = Math.min(SHARDS.units, Math.max(pieceUnits, units / SHARDS.count));
  const shards = await shardsOf(ports.store, source, day, size, level === 'advertiser');

  // The rule has no labels for epsilon to define. An account too small for it is better ranked than left out.
  if ((await scoreShards(plan, shards)) === 0 && !model && settings.epsilon > 0) {
    plan.settings = { ...settings, epsilon: 0 };
    await scoreShards(plan, shards);
  }
  await markScored(ports.store, plan);
  return plan;
}

export interface DayRange {
  asOf?: Day;
  through?: Day;
}

/** The lists to make, in order: each is one day of the sources that closed it. By default, every source's last day. */
export async function daysToScore({ store }: Ports, { asOf, through }: DayRange): Promise<SourceDay[][]> {
  const sources = await closedDays(store);
  if (!sources.length) throw new UserError('too-little-data', NO_CLOSED_DAY);
  if (asOf === undefined && through === undefined) return [sources.map(({ source, last }) => ({ source, day: last }))];

  const [first, last] = [asOf ?? (through as Day), through ?? (asOf as Day)];
  if (first > last) throw new UserError('usage', '--through must not be before --as-of.');
  const [earliest, latest] = [
    Math.min(...sources.map((one) => one.first)),
    Math.max(...sources.map((one) => one.last)),
  ];
  if (last > latest) {
    throw new UserError(
      'invalid',
      `${formatDay(last)} is still open or has reports missing. The last closed day is ${formatDay(latest)}.`,
    );
  }
  const closed = (await listDays(store))
    .filter(({ day, state }) => state === 'closed' && day >= first && day <= last)
    .map(({ source, day }) => ({ source, day }));
  const lists = groupBy(closed, ({ day }) => day);
  if (lists.size) return [...lists].sort(([a], [b]) => a - b).map(([, list]) => list);
  const cause =
    last < earliest
      ? `The reports start on ${formatDay(earliest)}.`
      : `Reports seem to be missing. If they are all in, run: adkeep close ${formatDay(last)}`;
  throw new UserError('invalid', `${formatDay(last)} is not a closed day. ${cause}`);
}

/** Scores one list's days with one scorer. */
export async function scoreList(
  ports: Ports,
  list: SourceDay[],
  scorer: Scorer,
  progress?: Progress,
): Promise<ScoringPlan[]> {
  const plans: ScoringPlan[] = [];
  for (const sourceDay of list) plans.push(await scoreDay(ports, { ...sourceDay, scorer, progress }));
  return plans;
}
