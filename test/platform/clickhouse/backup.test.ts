import {
  appendFileSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stageFile } from '../../../lib/ingest/imports/staging-jobs.ts';
import { saveImport } from '../../../lib/ingest/imports/store.ts';
import { openStore } from '../../../lib/platform/clickhouse/store.ts';
import { openContext } from '../../../lib/platform/process/context.ts';
import { RELEASES, unpack } from '../../fixtures/unpack.ts';
import { save } from '../../ingest/files/read.ts';
import { commandLine, temporaryFolder } from '../../support/adkeep.ts';
import { report } from '../../support/records.ts';
import { startServer } from '../../support/server.ts';

/** Each entry's bytes, and when it last changed. */
const contentsOf = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
    const entry = lstatSync(join(folder, name));
    return [name, entry.mtimeMs, entry.isFile() && readFileSync(join(folder, name), 'hex')];
  });

async function storeOf(cost: number) {
  const adkeep = commandLine();
  await adkeep.json('import', save(`date,unit_id,cost\n2026-01-05,u,${cost}\n`));
  return adkeep;
}

test('a backup taken while serve is written to is a consistent snapshot of all that was acknowledged, without secrets', async () => {
  const server = await startServer(undefined, { ADKEEP_TOKEN: '' });
  const { data } = server.adkeep;
  const token = readFileSync(join(data, 'token'), 'utf8').trim();
  const password = new URL(readFileSync(join(data, 'address'), 'utf8')).password;
  let [sent, isDone] = [0, false];
  async function send() {
    expect((await server.call('POST', '/v1/reports', [report(0, `u${sent}`, 1)], token)).status).toBe(200);
    sent++;
  }
  await send();
  const feeding = (async () => {
    while (!isDone) await send();
  })();
  const before = sent;
  const path = join(temporaryFolder(), "it's a backup");
  await server.adkeep.json('backup', path).finally(() => (isDone = true));
  await feeding;

  expect(statSync(path).mode & 0o777).toBe(0o600);
  for (const secret of [token, password]) expect(readFileSync(path).includes(secret)).toBe(false);
  expect((await server.adkeep.run('restore', path, '--replace')).stderr).toMatch(/Process \d+ is using/);
  await server.stop();

  const copy = commandLine();
  await copy.json('restore', path);
  const store = await openStore({ data: copy.data });
  const [{ reports, units }] = await store.query(
    'SELECT (SELECT count() FROM reports) AS reports, (SELECT count() FROM units) AS units',
  );
  await store.close();
  expect(reports).toBeGreaterThanOrEqual(before);
  expect(units).toBe(reports);
});

test('nothing is overwritten: not a backup, not a store, and not by a damaged backup', async () => {
  const [one, other] = await Promise.all([storeOf(1), storeOf(2)]);
  const path = join(temporaryFolder(), 'backup.tar');
  await one.json('backup', path);
  expect((await other.run('backup', path)).stderr).toContain('is there already');
  expect((await commandLine().run('backup', `${path}2`)).stderr).toContain('holds no store');

  const held = contentsOf(join(other.data, 'clickhouse'));
  const damaged = readFileSync(path);
  damaged[damaged.indexOf('data/default/reports/all_1_1_0/data.bin') + 512 + 40] ^= 1;
  expect(await other.run('restore', path)).toMatchObject({ status: 1, stderr: expect.stringContaining('--replace') });
  expect((await other.run('restore', save(damaged), '--replace')).stderr).toContain('is damaged');
  expect(contentsOf(join(other.data, 'clickhouse'))).toEqual(held);

  const { reports, replaced } = await other.json('restore', path, '--replace');
  expect(reports.cost).toBe(1);
  expect((await commandLine(replaced).json('status')).reports.cost).toBe(2);
});

test('a store with a migration or a format of a newer version is refused, and not a byte of it changes', async () => {
  const adkeep = await storeOf(1);
  const marks = readFileSync(join(adkeep.data, 'formats'));
  const commands = { '999-future.sql': 'status', 'model format 99': 'train', 'mechanism format 99': 'serve' };
  for (const [mark, command] of Object.entries(commands)) {
    writeFileSync(join(adkeep.data, 'formats'), marks);
    appendFileSync(join(adkeep.data, 'formats'), `\n${mark}`);
    const held = contentsOf(adkeep.data);
    const stderr = `error: A newer adkeep wrote this store (${mark}). Upgrade to open it.\n`;
    expect(await adkeep.run(command)).toMatchObject({ status: 1, stderr });
    expect(contentsOf(adkeep.data)).toEqual(held);
  }
});

test('the backup of a newer version is refused too', async () => {
  const path = join(temporaryFolder(), 'newer.tar');
  const copy = commandLine();
  const store = await openStore({ data: temporaryFolder() });
  await store.insert('migrations', [{ name: '999-future.sql' }]);
  await store.execute('BACKUP DATABASE default TO File({path:String})', { path });
  await store.close();
  expect((await copy.run('restore', path)).stderr).toContain('A newer adkeep');
  expect(existsSync(join(copy.data, 'clickhouse'))).toBe(false);
});

test('a copy of a store that has lost its links is not taken for an empty one', async () => {
  const { folder } = unpack(RELEASES[0]);
  rmSync(join(folder, 'store/clickhouse/metadata/default'));
  await expect(openStore({ data: join(folder, 'store') })).rejects.toThrow('has lost its symbolic links');
});

test('an import whose staged rows a power cut left as zeros is taken back, and the store opens', async () => {
  const context = await openContext({ data: temporaryFolder(), env: {} });
  const { store, settings } = context;
  await saveImport(store, await stageFile(context, { kind: 'reports', path: 'file', batches: [[report(0, 'u', 1)]] }));
  const [{ path }] = await store.query("SELECT path FROM system.parts WHERE table = 'staged_reports'");
  await store.close();
  writeFileSync(`${path}/data.bin`, readFileSync(`${path}/data.bin`).fill(0));
  expect(await commandLine(settings.data).json('imports')).toEqual({ imports: [] });
});
