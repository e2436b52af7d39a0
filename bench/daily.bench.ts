/**
 * Times the daily job at the DSPN paper's scale, from the store to stored scores. `adkeep score` and a Python job run
 * on the same store, each on every core. BENCH_UNITS sets another size.
 */
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { formatCount } from '../lib/base/format.ts';
import { packageFile } from '../lib/base/package.ts';
import { encodeWindows } from '../lib/churn/features/encode.ts';
import { INDICATOR_LABELS, INDICATORS } from '../lib/churn/features/indicators.ts';
import { loadVocabulary } from '../lib/churn/features/vocabulary.ts';
import { dspn } from '../lib/churn/model/dspn.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { loadSample } from '../lib/churn/training/store.ts';
import { unpack } from '../lib/churn/windows/unpack.ts';
import { buildWindows } from '../lib/churn/windows/windows.ts';
import { listClosedRanges } from '../lib/ingest/days/store.ts';
import { loadWeights } from '../lib/nn/weights.ts';
import type { Context } from '../lib/platform/process/context.ts';
import { prepareDailyStore, withStore } from './daily-store.ts';
import { compare, measureInterleaved, type Row, timeSeconds } from './harness.ts';
import { spawnPeer } from './python.ts';
import { type ForwardPass, writeTrace } from './trace.ts';

const UNITS = Number(process.env.BENCH_UNITS ?? 1_000_000);
const PEER_BATCH = 1024;
const PACKAGES = ['chdb-core==26.7.3', 'numpy', 'polars', 'pyarrow', 'tensorflow-cpu'];
const MAX_MEGABYTES = 2048;

/** Writes the model for the peer: its parameters as JSON, and each of its networks as a trace. */
async function exportModel({ store }: Context, model: ChurnModel, folder: string): Promise<void> {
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
  writeFileSync(join(folder, 'job.json'), JSON.stringify({ model, day, indicators: INDICATORS, words }));
}

/** Single precision can change a rounded number in a reason, or an alert at the threshold, so 1% of those may differ. */
async function checkAnswers({ store }: Context): Promise<void> {
  const [{ units, figuresDiffer, wordingDiffers }] = await store.query<
    Record<'units' | 'figuresDiffer' | 'wordingDiffers', number>
  >(`
    SELECT count() AS units, avg(ours.reasons != peer.reasons OR ours.at_risk != peer.at_risk) AS wordingDiffers,
      countIf(NOT (abs(ours.churn_risk - peer.churn_risk) < 1e-3 AND abs(ours.satisfaction - peer.satisfaction) < 1e-3
        AND abs(ours.spend_at_risk - peer.spend_at_risk) < 1e-3 * ours.window_cost
        AND abs(ours.intent['roi'] - peer.intent['roi']) < 2e-3 AND ours.still_spending = peer.still_spending)) AS figuresDiffer
    FROM (SELECT * FROM scores FINAL WHERE model != 'peer') AS ours
    JOIN (SELECT * FROM scores FINAL WHERE model = 'peer') AS peer USING unit_id`);
  console.error(
    `Of ${units} scores, the peer's differ in ${figuresDiffer} figures and ${wordingDiffers * units} wordings.`,
  );
  if (units < 0.99 * UNITS || figuresDiffer > 0 || wordingDiffers > 0.01)
    throw new Error('The peer is not doing the same work.');
}

export default async function (folder: string): Promise<Row[]> {
  const { data, model } = await prepareDailyStore(UNITS, folder);
  const deleteScores = (condition: string) =>
    withStore(data, ({ store }) =>
      store.execute(`ALTER TABLE scores DELETE WHERE ${condition} SETTINGS mutations_sync = 2`),
    );
  await withStore(data, (context) => exportModel(context, model, folder));

  let megabytes = 0;
  async function ours(): Promise<number> {
    await deleteScores("model != 'peer'");
    const printPeakMemory = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';
    const command = [
      '--import',
      printPeakMemory,
      packageFile('dist/adkeep.js'),
      'score',
      '--limit',
      '1',
      '--data',
      data,
    ];
    return timeSeconds(() => {
      const { status, stdout, stderr } = spawnSync(process.execPath, command, { env: {}, encoding: 'utf8' });
      if (status !== 0) throw new Error(stderr);
      megabytes = Math.max(megabytes, ...(stdout.match(/^\d+$/gm) ?? []).map((kilobytes) => Number(kilobytes) / 1024));
    });
  }
  async function peer(): Promise<number> {
    await deleteScores("model = 'peer'");
    const child = spawnPeer('daily.py', { packages: PACKAGES, args: [data, folder, String(availableParallelism())] });
    const [time] = await Promise.all([json(child.stdout), new Promise((ended) => child.on('exit', ended))]);
    return time as number;
  }
  const times = await measureInterleaved(
    { ours, 'NumPy and XLA': peer },
    { rounds: UNITS > 200_000 ? 1 : 3, warmUps: 0 },
  );
  await withStore(data, checkAnswers);

  const name = `Daily job, ${formatCount(UNITS)} units`;
  return [
    ...compare({ name, unit: 's', better: 'lower' }, times),
    ...compare(
      { name: `${name}, peak memory`, unit: 'MB', better: 'lower', goal: null },
      { ours: megabytes, 'the limit': MAX_MEGABYTES },
    ),
  ];
}
