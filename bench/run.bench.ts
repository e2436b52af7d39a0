/** Times `adkeep run` beside a Polars and LightGBM script, from files to a call list, in a new process on every core. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { packageFile } from '../lib/base/package.ts';
import { simulate } from '../lib/simulator/jobs.ts';
import { assertSame, compare, measureInterleaved, type Row, timeSeconds } from './harness.ts';
import { spawnPeer } from './python.ts';

const SIZES = { small: { advertisers: 60, days: 60, goal: 1 }, large: { advertisers: 400, days: 70, goal: 2 } };

interface Counts {
  scored: number;
  still_spending: number;
  calls: { sources: { scored: number }[] };
}

export default async function (folder: string): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [size, { goal, ...options }] of Object.entries(SIZES)) {
    const { reports, actions } = (await simulate(join(folder, size), options)).files;
    const args = [reports.path, actions.path];
    const answers: Record<string, number[]> = {};
    const timed = (name: string, run: () => Promise<unknown>) => () =>
      timeSeconds(async () => {
        const { scored, still_spending, calls } = (await run()) as Counts;
        answers[name] = [scored, still_spending, calls.sources[0].scored];
      });
    const ours = timed('ours', async () => {
      const command = [
        packageFile('dist/adkeep.js'),
        'run',
        ...args,
        '--json',
        '--data',
        mkdtempSync(join(folder, 'store-')),
      ];
      return JSON.parse(execFileSync(process.execPath, command, { env: { MALLOC_ARENA_MAX: '2' }, encoding: 'utf8' }));
    });
    const peer = timed('peer', () =>
      json(
        spawnPeer('run.py', { packages: ['lightgbm', 'numpy', 'polars'], threads: availableParallelism(), args })
          .stdout,
      ),
    );
    const times = await measureInterleaved({ ours, 'Polars and LightGBM': peer }, { rounds: 3 });
    assertSame('units scored, those still spending, and advertisers scored', answers.ours, answers.peer, 0);
    rows.push(
      ...compare(
        { name: `run, ${reports.rows.toLocaleString('en-US')} report rows`, unit: 's', better: 'lower', goal },
        times,
      ),
    );
  }
  return rows;
}
