import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readDecision } from '../../../lib/platform/clickhouse/decisions.ts';
import { listMigrations } from '../../../lib/platform/clickhouse/migrate.ts';
import { openStore } from '../../../lib/platform/clickhouse/store.ts';
import { temporaryFolder } from '../../support/adkeep.ts';

/** Another process that opens the store, writes to it, and stays. */
async function holder(data: string, share: boolean) {
  const script = `
    const { openStore } = await import('./lib/platform/clickhouse/store.ts');
    const store = await openStore(${JSON.stringify({ data, share })});
    await store.insert('decisions', [{ key: '${share}', value: '1' }]);
    console.log('ready');
    setInterval(() => {}, 1000);`;
  const child = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', script]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const exited = once(child, 'exit').then(() => Promise.reject(new Error('The holder ended before it was ready.')));
  await Promise.race([once(child.stdout, 'data'), exited]);
  return child;
}

test('a held store is waited for, a shared one is used, and a killed holder loses nothing', async () => {
  const data = `${temporaryFolder()}/it's {a,b} *?`;
  const server = await holder(data, true);
  const visitor = await openStore({ data });
  expect(await readDecision(visitor, 'true')).toBe(1);
  await visitor.close();
  await expect(openStore({ data, share: true })).rejects.toThrow(`Process ${server.pid} is already serving`);
  server.kill('SIGKILL');

  const command = await holder(data, false);
  await expect(openStore({ data, lockTimeoutMs: 0 })).rejects.toThrow(
    `Another adkeep command (process ${command.pid})`,
  );
  setTimeout(() => command.kill('SIGKILL'), 200);
  const store = await openStore({ data });
  expect([await readDecision(store, 'true'), await readDecision(store, 'false')]).toEqual([1, 1]);
  await store.close();
});

test('files that are named as tables hide none, and relative paths still work', async () => {
  const cwd = temporaryFolder();
  for (const name of ['scores', 'reports', 'migrations']) writeFileSync(join(cwd, name), '');
  writeFileSync(join(cwd, 'report.csv'), 'date,unit_id,cost\n2025-03-01,a,50\n');
  execFileSync(process.execPath, [resolve('dist/adkeep.js'), 'import', 'report.csv', '--data', 'store'], { cwd });
  const store = await openStore({ data: join(cwd, 'store') });
  onTestFinished(() => store.close());
  expect(await store.query('SELECT unit_id FROM reports')).toEqual([{ unit_id: 'a' }]);
  expect(await store.query('SELECT * FROM scores')).toEqual([]);
});

test('a stray file is no migration, and a store that has recorded one opens', async () => {
  const folder = temporaryFolder();
  for (const name of ['.DS_Store', '._001-a.sql', '001-a copy.sql', '001-a.sql~', '002-b.sql', '001-a.sql']) {
    writeFileSync(join(folder, name), '');
  }
  expect(listMigrations(folder)).toEqual(['001-a.sql', '002-b.sql']);

  const data = temporaryFolder();
  const store = await openStore({ data });
  await store.insert('migrations', [{ name: '.DS_Store' }]);
  await store.close();
  appendFileSync(join(data, 'formats'), '\n.DS_Store');
  await expect(openStore({ data }).then((again) => again.close())).resolves.toBeUndefined();
});
