/**
 * Times the daily job at the DSPN paper's scale, from the store to stored scores. Ours and a Python job run on the same
 * store, each on every core. ADKEEP_BENCH_UNITS sets another size from 20,000 up, and ADKEEP_BENCH_ROUNDS the number of rounds.
 * ADKEEP_BENCH_CLOCK=cpu counts CPU seconds, for a busy machine.
 */
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { chunk } from 'es-toolkit';
import { build } from 'esbuild';
import { formatCount } from '../lib/base/format.ts';
import { packageFile } from '../lib/base/package.ts';
import { loadCallRun } from '../lib/calls/model/store.ts';
import { encodeWindows } from '../lib/churn/features/encode.ts';
import { INDICATOR_LABELS, INDICATORS } from '../lib/churn/features/indicators.ts';
import { loadVocabulary } from '../lib/churn/features/vocabulary.ts';
import { dspn } from '../lib/churn/model/dspn.ts';
import { loadSample } from '../lib/churn/training/store.ts';
import { unpack } from '../lib/churn/windows/unpack.ts';
import { buildWindows } from '../lib/churn/windows/windows.ts';
import { listClosedRanges } from '../lib/ingest/days/store.ts';
import { view } from '../lib/nn/memory.ts';
import { loadWeights, mapWeights } from '../lib/nn/weights.ts';
import type { Context } from '../lib/platform/process/context.ts';
import type { JobCost } from './daily-job.ts';
import { pickUnits, prepareDailyStore, prepareSmallMarket, type SmallMarket, withStore } from './daily-store.ts';
import { compare, measureInterleaved, type Row } from './harness.ts';
import { spawnPeer } from './python.ts';
import { type ForwardPass, writeTrace } from './trace.ts';

const UNITS = Number(process.env.ADKEEP_BENCH_UNITS ?? 1_000_000);
const PEER_BATCH = 1024;
const PEER_RUN = 1;
const PACKAGES = ['chdb-core==26.7.3', 'numpy', 'polars', 'pyarrow', 'tensorflow-cpu'];
const COUNTS_CPU = process.env.ADKEEP_BENCH_CLOCK === 'cpu';
const TIMING = { unit: COUNTS_CPU ? 'CPU s' : 's', better: 'lower' } as const;
const ROUNDS = { rounds: Number(process.env.ADKEEP_BENCH_ROUNDS ?? 3), warmUps: 0 };

/** A year of history needs nearly four times the disk, so those rows are measured on no more units than this. */
const MAX_YEAR_UNITS = 50_000;
const YEAR_DAYS = 365;
/** The goals: memory, the time for a batch of actions, and how much longer a long history may take. */
const MAX_MEGABYTES = 1024;
const MAX_BATCH_SECONDS = 0.5;
const MAX_SLOWDOWN = 1.2;

/** The jobs run from a bundle, as the command does. A TypeScript loader would add its own thread to their memory. */
const JOB_BUNDLE = packageFile('.cache/daily-job.mjs');

/** Runs one of the jobs in daily-job.ts, without the scores of the last run. */
async function runJob(data: string, ...job: string[]): Promise<{ time: number; megabytes: number }> {
  await deleteScores(data, `run != ${PEER_RUN}`);
  const command = [JOB_BUNDLE, data, ...job];
  // The `adkeep` executable sets this too.
  const env = { MALLOC_ARENA_MAX: '2' };
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { env, encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr);
  const { seconds, cpuSeconds, megabytes }: JobCost = JSON.parse(stdout);
  return { time: COUNTS_CPU ? cpuSeconds : seconds, megabytes };
}

/** Six days of a week read the stored windows, and the seventh also writes them again. */
async function runMeanDay(data: string): Promise<{ time: number; megabytes: number }> {
  const checkpoint = await runJob(data, 'checkpoint');
  const midweek = await runJob(data, 'midweek');
  return {
    time: (6 * midweek.time + checkpoint.time) / 7,
    megabytes: Math.max(midweek.megabytes, checkpoint.megabytes),
  };
}

const timeJob = async (data: string, ...job: string[]): Promise<number> => (await runJob(data, ...job)).time;

const deleteScores = (data: string, condition: string): Promise<void> =>
  withStore(data, async ({ store }) => {
    await store.execute(`ALTER TABLE scores DELETE WHERE ${condition} SETTINGS mutations_sync = 2`);
    await store.execute(`ALTER TABLE call_scores DELETE WHERE ${condition} SETTINGS mutations_sync = 2`);
  });

/** Writes the models for the peer, with each churn network as a trace, and the market's series from our last run. */
export async function exportModels(
  { store }: Context,
  { model, callModel }: SmallMarket,
  folder: string,
): Promise<void> {
  const { settings } = model;
  const [{ source, first, last: day }] = await listClosedRanges(store);
  const sample = await loadSample(store, { source, level: 'unit' }, { from: first, through: day }, 2 * PEER_BATCH);
  const windows = unpack(sample)
    .flatMap((market) => buildWindows(market, day, settings))
    .slice(0, PEER_BATCH);
  const batch = encodeWindows(windows, settings, loadVocabulary(model.vocabulary));
  const pass: ForwardPass = (ops, weights) => {
    const { intent, satisfaction, risks } = dspn(ops, weights, batch, settings.form);
    return ops.concat(intent, satisfaction, risks);
  };
  for (const [index, member] of model.members.entries())
    writeTrace(join(folder, `member-${index}.json`), [pass], loadWeights(member));
  const words = INDICATORS.map((name) => INDICATOR_LABELS[name]);
  const callMembers = callModel.members.map((member) =>
    mapWeights(loadWeights(member), (matrix) => chunk([...view(matrix)], matrix.columns)),
  );
  const market = (await loadCallRun(store, source, day))?.market;
  const job = { model, day, indicators: INDICATORS, words, callModel, callMembers, market };
  writeFileSync(join(folder, 'job.json'), JSON.stringify(job));
}

/** Single precision can change a rounded number in a reason, or an alert at the threshold, so 1% of those may differ. */
export async function checkAnswers({ store }: Context): Promise<void> {
  const [{ units, figuresDiffer, wordingDiffers }] = await store.query<
    Record<'units' | 'figuresDiffer' | 'wordingDiffers', number>
  >(`
    SELECT count() AS units, avg(ours.reasons != peer.reasons OR ours.at_risk != peer.at_risk) AS wordingDiffers,
      countIf(NOT (abs(ours.churn_risk - peer.churn_risk) < 1e-3 AND abs(ours.satisfaction - peer.satisfaction) < 1e-3
        AND abs(ours.spend_at_risk - peer.spend_at_risk) < 1e-3 * ours.window_cost
        AND abs(ours.intent['roi'] - peer.intent['roi']) < 2e-3 AND ours.still_spending = peer.still_spending)) AS figuresDiffer
    FROM (SELECT * FROM scores FINAL WHERE model != 'peer') AS ours
    JOIN (SELECT * FROM scores FINAL WHERE model = 'peer') AS peer USING unit_id`);
  const [{ calls, callsDiffer }] = await store.query<Record<'calls' | 'callsDiffer', number>>(`
    SELECT count() AS calls, countIf(NOT (runs = 2 AND risks < 2e-3 AND baselines < 0.1)) AS callsDiffer FROM (
      SELECT count() AS runs, max(fall_risk) - min(fall_risk) AS risks, max(baseline) - min(baseline) AS baselines
      FROM call_scores FINAL GROUP BY advertiser_id)`);
  console.error(
    `Of ${units} scores, the peer's differ in ${figuresDiffer} figures and ${wordingDiffers * units} wordings.`,
    `Of ${calls} advertisers' forecasts, ${callsDiffer} differ.`,
  );
  if (units < 0.99 * UNITS || figuresDiffer > 0 || wordingDiffers > 0.01 || !(callsDiffer < 0.01 * calls))
    throw new Error('The peer is not doing the same work.');
}

async function compareWithPeer(market: SmallMarket, folder: string): Promise<Row[]> {
  const data = await prepareDailyStore(market, UNITS);
  const cold = await timeJob(data, 'cold');
  await withStore(data, (context) => exportModels(context, market, folder));

  let megabytes = 0;
  async function ours(): Promise<number> {
    const cost = await runMeanDay(data);
    megabytes = Math.max(megabytes, cost.megabytes);
    return cost.time;
  }
  async function peer(): Promise<number> {
    await deleteScores(data, `run = ${PEER_RUN}`);
    const child = spawnPeer('daily.py', { packages: PACKAGES, args: [data, folder, String(availableParallelism())] });
    const [cost] = await Promise.all([json(child.stdout), new Promise((ended) => child.on('exit', ended))]);
    return (cost as JobCost)[COUNTS_CPU ? 'cpuSeconds' : 'seconds'];
  }
  const times = await measureInterleaved({ ours, peer }, ROUNDS);
  await withStore(data, checkAnswers);

  const name = `Daily job, ${formatCount(UNITS)} units`;
  return [
    ...compare({ name, ...TIMING }, { ours: times.ours, 'NumPy and XLA': times.peer }),
    ...compare(
      { name: `${name}, with no windows yet`, ...TIMING, goal: null },
      { ours: cold, 'NumPy and XLA': times.peer },
    ),
    ...compare(
      { name: `${name}, peak memory`, unit: 'MB', better: 'lower', goal: 1 },
      { ours: megabytes, 'the goal': MAX_MEGABYTES },
    ),
  ];
}

async function compareHistories(market: SmallMarket): Promise<Row[]> {
  const units = Math.min(UNITS, MAX_YEAR_UNITS);
  const short = await prepareDailyStore(market, units);
  const year = await prepareDailyStore(market, units, YEAR_DAYS);
  const [busy, ordinary] = await withStore(year, ({ store }) => pickUnits(store));
  for (const data of [short, year]) await runJob(data, 'cold');
  const times = await measureInterleaved(
    {
      year: async () => (await runMeanDay(year)).time,
      short: async () => (await runMeanDay(short)).time,
      batch: () => timeJob(short, 'batch'),
      busy: () => timeJob(year, 'actions', busy),
      ordinary: () => timeJob(year, 'actions', ordinary),
    },
    ROUNDS,
  );
  const size = `${formatCount(units)} units`;
  const asFast = { ...TIMING, goal: 1 / MAX_SLOWDOWN };
  return [
    ...compare(
      { name: `Daily job, ${size}, a year of history`, ...asFast },
      { ours: times.year, '100 days': times.short },
    ),
    ...compare(
      { name: `Rescoring 10,000 of ${size}`, ...TIMING, goal: 1 },
      { ours: times.batch, 'the goal': MAX_BATCH_SECONDS },
    ),
    ...compare(
      { name: 'Ten live actions on a unit with a million recent ones', ...asFast },
      { ours: times.busy, 'an ordinary unit': times.ordinary },
    ),
  ];
}

export default async function (folder: string): Promise<Row[]> {
  const entryPoints = [packageFile('bench/daily-job.ts')];
  await build({
    entryPoints,
    outfile: JOB_BUNDLE,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  const market = await prepareSmallMarket(folder);
  return [...(await compareWithPeer(market, folder)), ...(await compareHistories(market))];
}
