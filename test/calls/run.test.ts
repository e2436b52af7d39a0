import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { Marketplace } from '../../lib/simulator/advertisers/marketplace.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';

function file(rows: object[]) {
  const path = join(temporaryFolder(), 'reports.jsonl');
  writeFileSync(path, rows.map((row) => JSON.stringify(row)).join('\n'));
  return path;
}
const parseLines = (lines: string) =>
  lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

describe('on a simulated market', () => {
  const adkeep = commandLine();
  const market = new Marketplace({ advertisers: 70, seed: 3 });
  const { reports } = market.run(70);
  const history = file(reports);
  const lastDay = '2026-03-11';
  const costs = (from: string) => {
    const sums = new Map<string, number>();
    for (const { unit_id, date, cost, reported_at } of reports) {
      if (date >= from && reported_at?.startsWith(date)) sums.set(unit_id, (sums.get(unit_id) ?? 0) + cost);
    }
    return sums;
  };
  let model: string;
  let scores: string;

  test('run lists the units still spending, by spend at risk, from a first model', async () => {
    const { call_list, training } = await adkeep.json('run', history, '--epsilon', '20');
    model = training.id;
    expect(training).toMatchObject({ state: 'champion', last_day: lastDay, settings: { epsilon: 20 } });
    expect(call_list).toHaveLength(15);
    expect(call_list).toEqual(call_list.toSorted((a, b) => b.spend_at_risk - a.spend_at_risk));
    for (const { unit_id } of call_list) expect(costs(lastDay).get(unit_id)).toBeGreaterThan(0);
  });

  test('score gives every eligible unit, riskiest first, and names its model', async () => {
    scores = (await adkeep.run('score', '--format', 'jsonl')).stdout;
    const rows = parseLines(scores);
    const eligible = [...costs('2026-03-02')].filter(([, cost]) => cost > 20).map(([unit]) => unit);
    expect(rows.map((row) => row.unit_id).sort()).toEqual(eligible.sort());
    expect(rows).toEqual(rows.toSorted((a, b) => b.churn_risk - a.churn_risk));
    for (const row of rows) expect(row).toMatchObject({ as_of: lastDay, model, hindsight: false });
  });

  test('days that the model learned from say so, and an open day is an error', async () => {
    const past = await adkeep.json('score', '--as-of', '2026-03-10', '--through', lastDay, '--limit', '1');
    expect(past).toMatchObject([
      { as_of: '2026-03-10', hindsight: true },
      { as_of: lastDay, hindsight: false },
    ]);
    const open = await adkeep.run('score', '--as-of', '2026-03-12');
    expect(open).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('2026-03-12 is still open') });
  });

  test('importing a file again, or later days, changes no earlier score', async () => {
    const { files } = await adkeep.json('import', history, file(market.run(24).reports));
    expect(files[0].stored).toBe(0);
    expect((await adkeep.run('score', '--as-of', lastDay, '--format', 'jsonl')).stdout).toBe(scores);
  });

  test('a killed training leaves the last model in use', async () => {
    const training = adkeep.start('train');
    await sleep(900);
    training.kill('SIGKILL');
    expect((await once(training, 'close'))[1]).toBe('SIGKILL');
    expect((await adkeep.json('score', '--limit', '1'))[0].model).toBe(model);
  });

  test('a later model keeps the settings, and meets the champion on days that neither has seen', async () => {
    const { settings, gate } = await adkeep.json('train');
    expect(settings.epsilon).toBe(20);
    expect(gate.against).toBe(model);
    expect(gate.test.first_day > lastDay).toBe(true);
  });

  test('the backtest tests from the cut-off to a horizon before the end, beside the rules', async () => {
    const { all, still_spending, last_test_day } = await adkeep.json('backtest', '--cutoff', '2026-03-01');
    expect(last_test_day).toBe('2026-03-25');
    expect(still_spending.windows).toBeLessThan(all.windows);
    expect(still_spending.auc_days_since_spend.value).toBe(0.5);
    expect(still_spending.auc.low).toBeGreaterThan(0.5);
    expect(still_spending.auc.high).toBeGreaterThan(still_spending.auc.value);
  });

  test('a reader that stops early is no failure', async () => {
    const scoring = adkeep.start('score', '--format', 'jsonl');
    scoring.stdout.destroy();
    const [stderr, [status]] = await Promise.all([text(scoring.stderr), once(scoring, 'close')]);
    expect({ stderr, status }).toEqual({ stderr: '', status: 0 });
  });
});

describe('with too little to learn from', () => {
  const tenDays = (unit_id: string, cost: (day: number) => number) =>
    Array.from({ length: 10 }, (_, day) => ({ date: `2026-01-${10 + day}`, unit_id, cost: cost(day) }));

  test('run ranks by a rule, says so, and gives no probability', async () => {
    const adkeep = commandLine();
    const path = file([...tenDays('=steady', () => 100), ...tenDays('fading\u001b[2J', (day) => (day < 7 ? 50 : 5))]);
    const { stdout, status } = await adkeep.run('run', path);
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /1 of 2 units is worth a call.*by a rule.*fading.*from 50 to 5 a day.*needs 20 closed days/s,
    );
    expect(stdout).not.toContain('\u001b');
    // 365 in ten days, and 5 a day for the next ten.
    expect((await adkeep.json('score'))[0]).toMatchObject({
      model: 'rule',
      churn_risk: null,
      intent: { roi: 0 },
      spend_at_risk: 315,
    });
    expect((await adkeep.run('score', '--format', 'csv')).stdout).toContain(",'=steady,");
    expect(await adkeep.run('train')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('needs 20 closed days'),
    });
  });

  test('run warns of a day that lost its advertisers, and ranks those that remain', async () => {
    const rows = Array.from({ length: 40 }, (_, unit) => tenDays(`u${unit}`, () => 9)).flat();
    const path = file(rows.filter(({ date, unit_id }) => date < '2026-01-19' || unit_id === 'u0'));
    const { stdout, stderr } = await commandLine().run('run', path);
    expect(stderr).toMatch(/went missing together on 2026-01-19.*adkeep release/);
    expect(stdout).toContain('As of 2026-01-19');
  });

  test('each source is ranked on its own last day, even when it spends less than epsilon', async () => {
    const rows = [
      ...tenDays('a', () => 0.01).map((row) => ({ ...row, source: 'small' })),
      ...tenDays('a', () => 9).map((row) => ({ ...row, source: 'early', date: row.date.replace('2026', '2025') })),
    ];
    expect((await commandLine().json('run', file(rows))).call_list).toMatchObject([
      { source: 'early', as_of: '2025-01-19', still_spending: true },
      { source: 'small', as_of: '2026-01-19', still_spending: true },
    ]);
  });
});

test.each([['score', '--as-of', '2026-02-30'], ['train', '--window', '0'], ['no-such-command']])(
  'wrong usage has exit status 2: %s',
  async (...args) => {
    expect(await commandLine().run(...args)).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('error:'),
    });
  },
);

const panel = '../shared/data/panels/meta-political-sk.csv';
test.skipIf(!existsSync(panel))('a real panel gives calls with a loss and a reason', async () => {
  const { stdout, status } = await commandLine().run('run', panel);
  expect(status).toBe(0);
  expect(stdout).toMatch(/As of 2023-.*worth a call.*Loss at risk[^\n]+\n[^\n]+\n {4}\w/s);
});
