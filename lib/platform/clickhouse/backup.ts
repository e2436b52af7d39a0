/** Backs up and restores the embedded store, as ClickHouse's own archive of every table. The token is not included. */
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, open, rename, rm, stat, symlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { UserError } from '../../base/errors.ts';
import type { Context } from '../process/context.ts';
import type { Settings } from '../process/settings.ts';
import { checkUnused, engineFolder, openEmbedded } from './embedded.ts';

export interface Backup {
  path: string;
  bytes: number;
}

export interface RestoreOptions<Summary> {
  /** Move aside a store that is already there. */
  replace?: boolean;
  /** Opens the unpacked store in this folder, which proves that it can be used, and describes what it holds. */
  inspect(data: string): Promise<Summary>;
}

export type Restored<Summary> = Summary & {
  /** Where the store that was there before has been moved. */
  replaced: string | null;
};

function checkEmbedded({ clickhouseUrl, data }: Settings): void {
  const advice = "Use the server's own BACKUP and RESTORE.";
  if (clickhouseUrl) throw new UserError('usage', `ADKEEP_CLICKHOUSE_URL is set, so ${data} is not used. ${advice}`);
}

/** Works in a private folder on the target's file system, so that the result can be renamed into place atomically. */
async function withScratchFolder<Result>(parent: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(resolve(parent, '.adkeep-partial-'));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

async function fsync(path: string, mode?: number): Promise<void> {
  const file = await open(path);
  try {
    if (mode) await file.chmod(mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

export async function backUp({ store, settings }: Context, path: string): Promise<Backup> {
  checkEmbedded(settings);
  if (existsSync(path)) throw new UserError('conflict', `${path} is there already. Give the backup a new name.`);
  return withScratchFolder(dirname(path), async (folder) => {
    const archive = join(folder, 'backup.tar');
    await store.execute('BACKUP DATABASE default TO File({archive:String})', { archive });
    await fsync(archive, 0o600);
    await rename(archive, path);
    await fsync(dirname(path));
    return { path, bytes: (await stat(path)).size };
  });
}

/** Unpacks a backup into a new data directory, and checks every row against its checksum. */
async function unpack(path: string, data: string): Promise<void> {
  // ClickHouse recognises an archive by its file extension.
  const archive = join(data, 'backup.tar');
  await symlink(resolve(path), archive);
  const engine = await openEmbedded(data, {});
  try {
    await engine.send({ sql: 'RESTORE DATABASE default FROM File({archive:String})', params: { archive } });
    const checks = await engine.send({ sql: 'CHECK ALL TABLES SETTINGS check_query_single_value_result = 1' });
    if (Buffer.from(checks).toString().trim() !== '1') throw new Error('a checksum does not match');
    await engine.send({ sql: 'SELECT count() FROM migrations' });
  } catch (error) {
    const cause = (error as Error).message.replace(/.*DB::Exception: /s, '').replaceAll(archive, path);
    throw new UserError('invalid', `${path} is damaged, or is no backup of adkeep. Nothing was changed. (${cause})`);
  } finally {
    await engine.close();
  }
}

/** The store is touched only once the backup has been unpacked, checked and opened. Nothing is ever deleted. */
export async function restore<Summary>(
  settings: Settings,
  path: string,
  { replace, inspect }: RestoreOptions<Summary>,
): Promise<Restored<Summary>> {
  const { data } = settings;
  const folder = engineFolder(data);
  function checkTarget(): void {
    checkUnused(data);
    if (replace || !existsSync(folder)) return;
    const advice = 'Give --data a new folder, or add --replace to move that store aside.';
    throw new UserError('conflict', `${data} holds a store already. ${advice}`);
  }
  checkEmbedded(settings);
  checkTarget();
  if (!(await stat(path).catch(() => null))?.isFile())
    throw new UserError('not-found', `${path} is not a file. Name one that \`adkeep backup\` wrote.`);

  return withScratchFolder(data, async (scratch) => {
    await unpack(path, scratch);
    const summary = await inspect(scratch);
    checkTarget();
    const aside = join(data, `replaced-${new Date().toISOString().replaceAll(':', '')}`);
    const replaced = existsSync(folder) ? aside : null;
    if (replaced) {
      await mkdir(replaced);
      await rename(folder, engineFolder(replaced));
    }
    await rename(join(scratch, 'formats'), join(data, 'formats'));
    await rename(engineFolder(scratch), folder);
    await fsync(data);
    return { ...summary, replaced };
  });
}
