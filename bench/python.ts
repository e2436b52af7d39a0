/**
 * Runs the Python peers of bench/peers. Each has its own virtual environment, because a package of one can slow down
 * another: LightGBM imports pandas and scikit-learn wherever it finds them.
 */
import { type ChildProcessByStdio, execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { packageFile } from '../lib/base/package.ts';

const ENVIRONMENTS = process.env.ADKEEP_BENCH_VENV ?? packageFile('.cache/peers');
const THREAD_SETTINGS = ['OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS', 'POLARS_MAX_THREADS'];

export interface PeerOptions {
  /** Names pinned in peers/versions.txt, or `name==version`. */
  packages: string[];
  threads?: number;
  args?: string[];
}

/** Starts `bench/peers/SCRIPT`, and passes its stderr through. */
export function spawnPeer(
  script: string,
  { packages, threads = 1, args = [] }: PeerOptions,
): ChildProcessByStdio<Writable, Readable, null> {
  const python = install(join(ENVIRONMENTS, basename(script, '.py')), packages);
  // A BLAS kernel that the environment forces would hold a peer back.
  const { OPENBLAS_CORETYPE, OPENBLAS_L2_SIZE, ...inherited } = process.env;
  const limits = Object.fromEntries(THREAD_SETTINGS.map((name) => [name, String(threads)]));
  const env = { ...inherited, ...limits, TF_CPP_MIN_LOG_LEVEL: '2' };
  return spawn(python, [packageFile(`bench/peers/${script}`), ...args], { env, stdio: ['pipe', 'pipe', 'inherit'] });
}

const installed = new Set<string>();

function install(environment: string, packages: string[]): string {
  const python = join(environment, 'bin/python');
  if (installed.has(environment)) return python;
  const run = (command: string, ...args: string[]): unknown => execFileSync(command, args, { stdio: ['ignore', 2, 2] });
  if (!existsSync(python)) run('python3', '-m', 'venv', environment);
  run(python, '-m', 'pip', 'install', '--quiet', '--constraint', packageFile('bench/peers/versions.txt'), ...packages);
  installed.add(environment);
  return python;
}

export interface Peer extends Disposable {
  /** Calls one of the functions that the script gave to `serve` (peers/peer.py), with keyword arguments. */
  call<Answer = number>(name: string, keywords?: object): Promise<Answer>;
}

/** Starts a peer that stays up between calls, so that its start-up is not timed. Declare it with `using`. */
export function startPeer(script: string, options: PeerOptions): Peer {
  const child = spawnPeer(script, options);
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async call(name, keywords = {}) {
      child.stdin.write(`${JSON.stringify([name, keywords])}\n`);
      const { value, done } = await answers.next();
      if (done) throw new Error(`${script} ended during ${name}()`);
      return JSON.parse(value);
    },
    [Symbol.dispose]: () => child.stdin.end(),
  };
}
