/** Opens a data directory. One process holds its lock, and others either wait or go through that one's HTTP proxy. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../base/errors.ts';
import type { Engine } from './engine.ts';
import { KNOWN_VERSIONS, listTableNames, rejectNewerVersions } from './migrate.ts';

export interface EmbeddedOptions {
  /** Hold the directory, and let other commands work through this process. */
  share?: boolean;
  /** Is called when such a command has written to the store. */
  onProxiedWrite?(): void;
  /** How long to wait for a command that holds the directory and does not share it. */
  lockTimeoutMs?: number;
}

const POLL_MS = 100;
const DEFAULT_LOCK_TIMEOUT_MS = 20_000;
const MAX_OPEN_FAILURES = 8;

function readIfPresent(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

export const engineFolder = (data: string): string => resolve(data, 'clickhouse');

/** Opening ClickHouse already writes, so the schema versions are also kept in a plain file and checked first. */
function checkVersions(data: string): string {
  const found = readIfPresent(join(data, 'formats'));
  rejectNewerVersions(found.split('\n').filter(Boolean));
  return found;
}

/** ClickHouse finds its tables through a link, and would open a copy that has lost it as an empty store. */
function checkLinks(data: string): void {
  const link = join(engineFolder(data), 'metadata/default');
  const tables = join(engineFolder(data), 'store');
  if (existsSync(link) || !existsSync(tables) || readdirSync(tables).length < 2) return;
  const advice = 'Copy it again with `cp -a`, or use `adkeep backup`.';
  throw new UserError('invalid', `The store in ${data} has lost its symbolic links. ${advice}`);
}

/** Creates the directory if need be, and records in it the schema versions that this release may write. */
function prepareDirectory(data: string): void {
  const path = join(data, 'formats');
  const found = checkVersions(data);
  const versions = KNOWN_VERSIONS.join('\n');
  try {
    mkdirSync(engineFolder(data), { recursive: true, mode: 0o700 });
    if (found === versions) return;
    writeFileSync(`${path}.${process.pid}`, versions, { flush: true });
    renameSync(`${path}.${process.pid}`, path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UserError('invalid', `Cannot keep the store in ${data} (${code}). Give --data a writable folder.`);
  }
}

/** Reads the holder's process id from ClickHouse's lock file. Just trying the lock would print errors to the user. */
function findLockHolder(folder: string): number | undefined {
  const pid = Number(/PID: (\d+)/.exec(readIfPresent(join(folder, 'status')))?.[1]);
  try {
    return pid !== process.pid && process.kill(pid, 0) ? pid : undefined;
  } catch {
    return undefined;
  }
}

/** Throws unless the store in `data`, if there is one, may be moved. */
export function checkUnused(data: string): void {
  checkVersions(data);
  const holder = findLockHolder(engineFolder(data));
  if (holder) throw new UserError('conflict', `Process ${holder} is using ${data}. Stop it first.`);
}

async function connectToProxy(addressFile: string): Promise<Engine | undefined> {
  const url = readIfPresent(addressFile);
  if (!URL.canParse(url)) return undefined;
  const engine = (await import('./server.ts')).openServer(url);
  try {
    await engine.send({ sql: 'SELECT 1' });
    return engine;
  } catch {
    await engine.close();
  }
}

/**
 * The engine takes each file in the working directory that it starts in for a table, and would then not create ours
 * of that name. `adkeep run > scores` makes such a file.
 */
export const hasFileNamedAsTable = (): boolean =>
  listTableNames().some((name) => statSync(name, { throwIfNoEntry: false })?.isFile());

function runInDirectory<Result>(directory: string, work: () => Result): Result {
  const original = process.cwd();
  process.chdir(directory);
  try {
    return work();
  } finally {
    process.chdir(original);
  }
}

async function openAsHolder(folder: string, addressFile: string, options: EmbeddedOptions): Promise<Engine> {
  const { share, onProxiedWrite } = options;
  const { isRead, openChdb } = await import('./chdb.ts');
  const engine = hasFileNamedAsTable() ? runInDirectory(folder, () => openChdb(folder)) : openChdb(folder);
  rmSync(addressFile, { force: true });
  if (!share) return engine;
  const send: typeof engine.send = (statement) =>
    engine.send(statement).finally(isRead(statement) ? null : onProxiedWrite);
  const proxy = await (await import('./http-proxy.ts')).startHttpProxy({ ...engine, send });
  writeFileSync(addressFile, proxy.url, { mode: 0o600 });
  return {
    ...engine,
    async close() {
      rmSync(addressFile, { force: true });
      await proxy.close();
      await engine.close();
    },
  };
}

export async function openEmbedded(data: string, options: EmbeddedOptions): Promise<Engine> {
  const folder = engineFolder(data);
  const addressFile = resolve(data, 'address');
  prepareDirectory(data);
  checkLinks(data);
  const deadline = Date.now() + (options.lockTimeoutMs ?? DEFAULT_LOCK_TIMEOUT_MS);
  for (let failures = 0; ; await sleep(POLL_MS)) {
    // Loading chdb takes long enough for another command to get in first, so look again after it.
    const holder = findLockHolder(folder) ?? (await import('./chdb.ts').then(() => findLockHolder(folder)));
    const proxied = holder && (await connectToProxy(addressFile));
    if (proxied && !options.share) return proxied;
    if (proxied) {
      await proxied.close();
      throw new UserError('conflict', `Process ${holder} is already serving ${data}.`);
    }
    // After a crash the holder's id may have passed to another program, so a last try is made at the deadline.
    if (holder && Date.now() < deadline) continue;
    try {
      return await openAsHolder(folder, addressFile, options);
    } catch (error) {
      if ((error as { code?: string }).code !== 'CHDB_CONNECTION') throw error;
      if (holder) {
        const advice = 'Try again when it ends, or run `adkeep serve`, which lets commands share the store.';
        throw new UserError('conflict', `Another adkeep command (process ${holder}) is using ${data}. ${advice}`);
      }
      // The usual cause is a lost race for the lock, and the next attempt then finds the winner.
      if (++failures === MAX_OPEN_FAILURES)
        throw new UserError('conflict', `Cannot open the store in ${data}: see above.`);
    }
  }
}
