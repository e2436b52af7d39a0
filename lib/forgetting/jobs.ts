/** Erases advertisers on request, and deletes what is older than the retention period. */
import { mergeWith, pickBy } from 'es-toolkit';
import { type Day, formatDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { noProgress } from '../base/progress.ts';
import { discardWindows } from '../churn/windows/checkpoint-store.ts';
import { extendLedger } from '../coupons/store.ts';
import { deriveDays } from '../ingest/days/derive-jobs.ts';
import { listClosedRanges, listDays, markDaysChanged } from '../ingest/days/store.ts';
import { chunkIds } from '../platform/clickhouse/engine.ts';
import { putState, readState } from '../platform/clickhouse/key-value.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import {
  addErasedIds,
  listErasedHashes,
  loadErasureSalt,
  SWEPT_THROUGH,
  summarizeErasures,
} from '../platform/inputs/erasures.ts';
import type { Context } from '../platform/process/context.ts';
import type { RecurringJob } from '../platform/queue/job.ts';
import type { Identity } from '../records/erasure.ts';
import { listCards, listChampions } from '../registry/store.ts';
import { eraseRows, isAdvertiserNamed, listErasedDays, listIdentities, type RowCounts } from './erasure-store.ts';
import { deleteOldAuctions, deleteOldDays, deleteOldModels, loadLastAuctionDay } from './retention-store.ts';

type StoreContext = Pick<Context, 'store' | 'settings'>;

const OUT_OF_REACH = [
  'backups',
  'files that were imported or exported earlier, exported models included',
  "Kafka's topics, dead letters included",
  "logs, a ClickHouse server's query log included",
  'alerts, coupons, scores and e-mails that were delivered',
];

export interface Erasure {
  advertiser_id: string;
  units: number;
  /** How many rows were deleted from each table. */
  removed: RowCounts;
  /** How many rows of each table were kept without the advertiser's ids. */
  anonymized: RowCounts;
  out_of_reach: string[];
}

const addCounts = (total: RowCounts, counts: RowCounts): RowCounts =>
  mergeWith(total, pickBy(counts, Boolean) as RowCounts, (sum = 0, count) => sum + count);

/** The key of the state that says up to which time erasures have had their second pass. */
const CHECKED_THROUGH = 'erasures/checked';
/** The key of the state that lists the days whose totals an erasure under way has changed. */
const ERASED_DAYS = 'erasures/days';
/** A job that had read the advertiser before it was erased may still write about it. By this time it has finished. */
const SECOND_PASS_DELAY_MS = 30 * 60_000;

/** Removes the rows of the erasures that have not had this pass, and that were asked for by `through`. */
async function sweep(
  store: Store,
  pass: string,
  through = Infinity,
  progress = noProgress,
): Promise<Pick<Erasure, 'removed' | 'anonymized'>> {
  const counts = { removed: {}, anonymized: {} };
  const due = (await listErasedHashes(store, await readState<number>(store, pass))).filter(({ at }) => at <= through);
  if (due.length === 0) return counts;
  const erased = { salt: await loadErasureSalt(store), hashes: due.map(({ hash }) => hash) };
  const remembered = (await readState<{ source: string; days: Day[] }[]>(store, ERASED_DAYS)) ?? [];
  const changed = [...remembered, ...(await listErasedDays(store, erased))];
  await putState(store, ERASED_DAYS, changed);
  // A plan that a killed run had decided must be in the coupons table before its list of advertisers is dropped.
  await extendLedger(store, async () => undefined);
  for (const hashes of chunkIds(erased.hashes)) {
    const { removed, anonymized } = await eraseRows(store, { ...erased, hashes }, progress);
    addCounts(counts.removed, removed);
    addCounts(counts.anonymized, anonymized);
  }
  progress('Summing the days again', 0);
  await discardWindows(store);
  await markDaysChanged(store, changed);
  for (const source of new Set(changed.map(({ source }) => source))) await deriveDays(store, source);
  await putState(store, ERASED_DAYS, []);
  await putState(store, pass, due[due.length - 1].at);
  return counts;
}

/** Lists the ids of the advertiser and its units, and throws if the store does not know it. */
export async function previewErasure(
  { store }: StoreContext,
  advertiserId: string,
): Promise<{ units: number; identities: Identity[] }> {
  const identities = await listIdentities(store, advertiserId);
  if (identities.length === 1 && !(await isAdvertiserNamed(store, advertiserId))) {
    throw new UserError('not-found', `No advertiser has the id "${advertiserId}". It may have been erased already.`);
  }
  return { units: new Set(identities.slice(1).map((identity) => identity.at(-1))).size, identities };
}

/** The hashes are recorded first. From then on its records are refused, and whoever opens the store finishes the work. */
export async function eraseAdvertiser(context: Context, advertiserId: string, progress = noProgress): Promise<Erasure> {
  await context.caughtUp();
  const { units, identities } = await previewErasure(context, advertiserId);
  await addErasedIds(context.store, identities);
  const counts = await sweep(context.store, SWEPT_THROUGH, Infinity, progress);
  return { advertiser_id: advertiserId, units, ...counts, out_of_reach: OUT_OF_REACH };
}

/** Runs `work` unless it has already been done for this cutoff. */
async function whenCutoffMoves(store: Store, name: string, cutoff: Day, work: () => Promise<void>): Promise<void> {
  if (cutoff <= 0 || (await readState(store, `retention/${name}`)) === cutoff) return;
  await work();
  await putState(store, `retention/${name}`, cutoff);
}

/** The period is counted back from each source's last closed day, so a feed that stops does not lose its history. */
async function applyRetention(store: Store, retentionDays: number): Promise<void> {
  const ranges = await listClosedRanges(store);
  for (const { source, last } of ranges) {
    const cutoff = last + 1 - retentionDays;
    await whenCutoffMoves(store, `source/${source}`, cutoff, async () => {
      await deleteOldDays(store, source, cutoff);
      const emptied = (await listDays(store, source)).filter(
        ({ day, rows, state }) => day < cutoff && (rows > 0 || state !== 'open'),
      );
      await markDaysChanged(store, [{ source, days: emptied.map(({ day }) => day) }]);
      await deriveDays(store, source);
    });
  }
  const auctionCutoff = (await loadLastAuctionDay(store)) + 1 - retentionDays;
  await whenCutoffMoves(store, 'auctions', auctionCutoff, () => deleteOldAuctions(store, auctionCutoff));

  const modelCutoff = Math.max(auctionCutoff, ...ranges.map(({ last }) => last + 1 - retentionDays));
  await whenCutoffMoves(store, 'models', modelCutoff, async () => {
    const champions = new Set((await listChampions(store)).map(({ id }) => id));
    const old = (await listCards(store)).filter(
      ({ id, last_day }) => last_day < formatDay(modelCutoff) && !champions.has(id),
    );
    await deleteOldModels(
      store,
      old.map(({ id }) => id),
    );
  });
}

/** Finishes killed erasures, and applies the retention setting. It runs when the store opens, and as a recurring job. */
export async function forgetWhatIsDue({ store, settings }: StoreContext): Promise<void> {
  if ((await summarizeErasures(store)).count > 0) {
    await sweep(store, SWEPT_THROUGH);
    await sweep(store, CHECKED_THROUGH, Date.now() - SECOND_PASS_DELAY_MS);
  }
  if (settings.retentionDays) await applyRetention(store, settings.retentionDays);
}

export const forgettingJobs: RecurringJob[] = [
  { name: 'forget', service: 'scorer', everySeconds: 60, run: forgetWhatIsDue },
];
