/** A data directory: who holds it, and how everybody else gets in. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../base/errors.ts';
import type { Engine } from './engine.ts';
import type { FrontOptions } from './http-proxy.ts';
import { KNOWN_MARKS, refuseNewer } from './migrate.ts';

export interface EmbeddedOptions {
  /** Hold the directory, and let other commands work through this process. */
  share?: boolean | FrontOptions;
  /** How long to wait for a command that holds the directory and does not share it. */
  patienceMs?: number;
}

const POLL_MS = 100;
const MOST_FAILURES = 8;

function readOrNothing(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

export const engineFolder = (data: string): string => resolve(data, 'clickhouse');

/** Opening ClickHouse already writes, so the store's marks are kept in a plain file too, which is checked first. */
function checkMarks(data: string): string {
  const found = readOrNothing(join(data, 'formats'));
  refuseNewer(found.split('\n').filter(Boolean));
  return found;
}

/** ClickHouse finds its tables through a link, and would open a copy that has lost it as an empty store. */
function checkLinks(data: string): void {
  const [link, tables] = ['metadata/default', 'store'].map((path) => join(engineFolder(data), path));
  if (existsSync(link) || !existsSync(tables) || readdirSync(tables).length < 2) return;
  const advice = 'Copy it again with `cp -a`, or use `adkeep backup`.';
  throw new UserError('invalid', `The store in ${data} has lost its symbolic links. ${advice}`);
}

function claim(data: string): void {
  const [path, found, marks] = [join(data, 'formats'), checkMarks(data), KNOWN_MARKS.join('\n')];
  try {
    mkdirSync(engineFolder(data), { recursive: true, mode: 0o700 });
    if (found === marks) return;
    writeFileSync(`${path}.${process.pid}`, marks, { flush: true });
    renameSync(`${path}.${process.pid}`, path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UserError('invalid', `Cannot keep the store in ${data} (${code}). Give --data a writable folder.`);
  }
}

/** ClickHouse's own lock decides. Reading the holder from it first spares the user ClickHouse's complaints. */
function runningHolder(folder: string): number | undefined {
  const pid = Number(/PID: (\d+)/.exec(readOrNothing(join(folder, 'status')))?.[1]);
  try {
    return pid !== process.pid && process.kill(pid, 0) ? pid : undefined;
  } catch {
    return undefined;
  }
}

/** Throws unless the store in `data`, if there is one, may be moved. */
export function checkUnused(data: string): void {
  checkMarks(data);
  const holder = runningHolder(engineFolder(data));
  if (holder) throw new UserError('conflict', `Process ${holder} is using ${data}. Stop it first.`);
}

async function visit(addressFile: string): Promise<Engine | undefined> {
  const url = readOrNothing(addressFile);
  if (!URL.canParse(url)) return undefined;
  const engine = (await import('./server.ts')).openServer(url);
  try {
    await engine.send({ sql: 'SELECT 1' });
    return engine;
  } catch {
    await engine.close();
  }
}

async function hold(folder: string, addressFile: string, { share }: EmbeddedOptions): Promise<Engine> {
  const engine = (await import('./chdb.ts')).openChdb(folder);
  rmSync(addressFile, { force: true });
  if (!share) return engine;
  const front = await (await import('./http-proxy.ts')).startFront(engine, share === true ? {} : share);
  writeFileSync(addressFile, front.url, { mode: 0o600 });
  return {
    ...engine,
    async close() {
      rmSync(addressFile, { force: true });
      await front.close();
      await engine.close();
    },
  };
}

export async function openEmbedded(data: string, options: EmbeddedOptions): Promise<Engine> {
  const [folder, addressFile] = [engineFolder(data), resolve(data, 'address')];
  claim(data);
  checkLinks(data);
  const deadline = Date.now() + (options.patienceMs ?? 20_000);
  for (let failures = 0; ; await sleep(POLL_MS)) {
    // Loading chdb takes long enough for another command to get in first, so look again after it.
    const holder = runningHolder(folder) ?? (await import('./chdb.ts').then(() => runningHolder(folder)));
    const visited = holder && (await visit(addressFile));
    if (visited && !options.share) return visited;
    if (visited) {
      await visited.close();
      throw new UserError('conflict', `Process ${holder} is already serving ${data}.`);
    }
    // After a crash the holder's id may have passed to another program, so a last try is made whatever it says.
    if (holder && Date.now() < deadline) continue;
    try {
      return await hold(folder, addressFile, options);
    } catch (error) {
      if ((error as { code?: string }).code !== 'CHDB_CONNECTION') throw error;
      if (holder) {
        const advice = 'Try again when it ends, or run `adkeep serve`, which lets commands share the store.';
        throw new UserError('conflict', `Another adkeep command (process ${holder}) is using ${data}. ${advice}`);
      }
      // Losing a race for the lock is the usual cause, and then the winner shows on the next turn.
      if (++failures === MOST_FAILURES) throw new UserError('conflict', `Cannot open the store in ${data}: see above.`);
    }
  }
}
