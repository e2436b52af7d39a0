import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';

const SMALL = ['--advertisers', '20', '--days', '15'];

test('simulate writes files that import takes whole, with each day counted once', async () => {
  const adkeep = commandLine();
  const { files } = await adkeep.json('simulate', temporaryFolder(), ...SMALL, '--auctions', '30');
  const imported = await adkeep.json('import', files.reports.path, files.actions.path, files.auctions.path);
  expect(imported.files.map(({ read, rejected }) => [read, rejected])).toEqual([
    [files.reports.rows, 0],
    [files.actions.rows, 0],
    [30, 0],
  ]);
  const lines = readFileSync(files.reports.path, 'utf8').trim().split('\n').slice(1);
  const costs = new Map(lines.map((line) => line.split(',')).map(([date, unit, , , cost]) => [date + unit, +cost]));
  const { reports } = await adkeep.json('status');
  expect(reports.rows).toBe(costs.size);
  expect(reports.cost).toBeCloseTo([...costs.values()].reduce((sum, cost) => sum + cost));
});

test("simulate leaves a user's own file alone", async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'actions.csv'), 'mine');
  const { status, stderr } = await commandLine().run('simulate', folder, ...SMALL);
  expect([status, stderr]).toEqual([1, expect.stringContaining('actions.csv exists already')]);
  expect(readdirSync(folder)).toEqual(['actions.csv']);
});
