/**
 * The daily job at the DSPN paper's scale, from the store to stored scores and on every core: `adkeep score` beside a
 * Python job on the same store. BENCH_UNITS sets another size.
 */
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { count } from '../lib/base/format.ts';
import { packageFile } from '../lib/base/package.ts';
import { encode } from '../lib/churn/features/encode.ts';
import { INDICATORS, WORDS } from '../lib/churn/features/indicators.ts';
import { loadVocabulary } from '../lib/churn/features/vocabulary.ts';
import { dspn } from '../lib/churn/model/dspn.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { readSample } from '../lib/churn/training/store.ts';
import { unpack } from '../lib/churn/windows/unpack.ts';
import { windowsOn } from '../lib/churn/windows/windows.ts';
import { closedDays } from '../lib/ingest/days/store.ts';
import { load } from '../lib/nn/weights.ts';
import type { Ports } from '../lib/platform/process/context.ts';
import { dailyStore, inStore } from './daily-store.ts';
import { compare, interleaved, type Row, seconds } from './harness.ts';
import { spawnPeer } from './python.ts';
import { type Pass, writeTrace } from './trace.ts';

const UNITS = Number(process.env.BENCH_UNITS ?? 1_000_000);
const PEER_BATCH = 1024;
const PACKAGES = ['chdb-core==26.7.3', 'numpy', 'polars', 'pyarrow', 'tensorflow-cpu'];
const MOST_MEGABYTES = 2048;

/** The model for the peer: its figures as JSON, and each of its networks as a trace. */
async function describeJob({ store }: Ports, model: ChurnModel, folder: string): Promise<void> {
  const { settings } = model;
  const [{ source, first, last: day }] = await closedDays(store);
  const sample = await readSample(store, { source, level: 'unit' }, { from: first, through: day }, 2 * PEER_BATCH);
  const windows = unpack(sample)
    .flatMap((market) => windowsOn(market, day, settings))
    .slice(0, PEER_BATCH);
  const batch = encode(windows, settings, loadVocabulary(model.vocabulary));
  const pass: Pass = (ops, weights) => {
    const { intent, satisfaction, risks } = dspn(ops, weights, batch, settings.form);
    return ops.concat(intent, satisfaction, risks);
  };
  for (const [index, member] of model.members.entries())
    writeTrace(join(folder, `member-${index}.json`), [pass], load(member));
  const words = INDICATORS.map((name) => WORDS[name]);
  writeFileSync(join(folder, 'job.json'), JSON.stringify({ model, day, indicators: INDICATORS, words }));
}

/** Single precision can tip a rounded figure in a sentence, or a unit at the threshold, so a few may differ in those. */
async function checkAnswers({ store }: Ports): Promise<void> {
  const [{ units, far, worded }] = await store.query<Record<'units' | 'far' | 'worded', number>>(`
    SELECT count() AS units, avg(ours.reasons != peer.reasons OR ours.at_risk != peer.at_risk) AS worded,
      countIf(NOT (abs(ours.churn_risk - peer.churn_risk) < 1e-3 AND abs(ours.satisfaction - peer.satisfaction) < 1e-3
        AND abs(ours.spend_at_risk - peer.spend_at_risk) < 1e-3 * ours.window_cost
        AND abs(ours.intent['roi'] - peer.intent['roi']) < 2e-3 AND ours.still_spending = peer.still_spending)) AS far
    FROM (SELECT * FROM scores FINAL WHERE model != 'peer') AS ours
    JOIN (SELECT * FROM scores FINAL WHERE model = 'peer') AS peer USING unit_id`);
  console.error(`Of ${units} scores, the peer's differ in ${far} figures and ${worded * units} wordings.`);
  if (units < 0.99 * UNITS || far > 0 || worded > 0.01) throw new Error('The peer is not doing the same work.');
}

export default async function (folder: string): Promise<Row[]> {
  const { data, model } = await dailyStore(UNITS, folder);
  const forget = (whose: string) =>
    inStore(data, ({ store }) => store.execute(`ALTER TABLE scores DELETE WHERE ${whose} SETTINGS mutations_sync = 2`));
  await inStore(data, (ports) => describeJob(ports, model, folder));

  let megabytes = 0;
  async function ours(): Promise<number> {
    await forget("model != 'peer'");
    const tellPeak = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';
    const command = ['--import', tellPeak, packageFile('dist/adkeep.js'), 'score', '--limit', '1', '--data', data];
    return seconds(() => {
      const { status, stdout, stderr } = spawnSync(process.execPath, command, { env: {}, encoding: 'utf8' });
      if (status !== 0) throw new Error(stderr);
      megabytes = Math.max(megabytes, ...(stdout.match(/^\d+$/gm) ?? []).map((kilobytes) => Number(kilobytes) / 1024));
    });
  }
  async function peer(): Promise<number> {
    await forget("model = 'peer'");
    const child = spawnPeer('daily.py', { packages: PACKAGES, args: [data, folder, String(availableParallelism())] });
    const [time] = await Promise.all([json(child.stdout), new Promise((ended) => child.on('exit', ended))]);
    return time as number;
  }
  const times = await interleaved({ ours, 'NumPy and XLA': peer }, { rounds: UNITS > 200_000 ? 1 : 3, warmUps: 0 });
  await inStore(data, checkAnswers);

  const name = `Daily job, ${count(UNITS)} units`;
  return [
    ...compare({ name, unit: 's', better: 'lower' }, times),
    ...compare(
      { name: `${name}, peak memory`, unit: 'MB', better: 'lower', goal: 1 },
      { ours: megabytes, 'the limit': MOST_MEGABYTES },
    ),
  ];
}
