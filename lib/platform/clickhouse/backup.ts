/** A backup is ClickHouse's own archive of every table. The token and the address lie beside the store, and stay out. */
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, open, rename, rm, stat, symlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { type Status, status } from '../../../services/status.ts';
import { UserError } from '../../base/errors.ts';
import { openPorts, type Ports } from '../process/context.ts';
import type { Settings } from '../process/settings.ts';
import { checkUnused, engineFolder, openEmbedded } from './embedded.ts';

export interface Backup {
  path: string;
  bytes: number;
}

export interface Restored extends Status {
  /** Where the store that was there before has been moved. */
  replaced: string | null;
}

function checkEmbedded({ clickhouseUrl, data }: Settings): void {
  const advice = "Use the server's own BACKUP and RESTORE.";
  if (clickhouseUrl) throw new UserError('usage', `ADKEEP_CLICKHOUSE_URL is set, so ${data} is not used. ${advice}`);
}

/** Only its owner can read the folder, and what is in it takes its place whole or not at all. */
async function inScratch<Result>(parent: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(resolve(parent, '.adkeep-partial-'));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

async function sync(path: string, mode?: number): Promise<void> {
  const file = await open(path);
  try {
    if (mode) await file.chmod(mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

export async function backUp({ store, settings }: Ports, path: string): Promise<Backup> {
  checkEmbedded(settings);
  if (existsSync(path)) throw new UserError('conflict', `${path} is there already. Give the backup a new name.`);
  return inScratch(dirname(path), async (folder) => {
    const archive = join(folder, 'backup.tar');
    await store.execute('BACKUP DATABASE default TO File({archive:String})', { archive });
    await sync(archive, 0o600);
    await rename(archive, path);
    await sync(dirname(path));
    return { path, bytes: (await stat(path)).size };
  });
}

/** Unpacks a backup into a new data directory, and checks every row against its checksum. */
async function unpack(path: string, data: string): Promise<void> {
  // ClickHouse tells an archive by its name.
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
export async function restore(settings: Settings, path: string, { replace = false } = {}): Promise<Restored> {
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

  return inScratch(data, async (scratch) => {
    await unpack(path, scratch);
    const ports = await openPorts({ data: scratch });
    const restored = await status(ports).finally(() => ports.store.close());
    checkTarget();
    const aside = join(data, `replaced-${new Date().toISOString().replaceAll(':', '')}`);
    const replaced = existsSync(folder) ? aside : null;
    if (replaced) {
      await mkdir(replaced);
      await rename(folder, engineFolder(replaced));
    }
    await rename(join(scratch, 'formats'), join(data, 'formats'));
    await rename(engineFolder(scratch), folder);
    await sync(data);
    return { ...restored, replaced };
  });
}
