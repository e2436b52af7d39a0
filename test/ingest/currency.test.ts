import { expect, test } from 'vitest';
import { formatDay, NO_PLANNED_END } from '../../lib/base/day.ts';
import { applyCurrencySetting, validateCurrencies } from '../../lib/ingest/currency/jobs.ts';
import { loadRevision } from '../../lib/ingest/days/revision-store.ts';
import { undoImport } from '../../lib/ingest/imports/publish-jobs.ts';
import { ingestFile } from '../../lib/ingest/imports/staging-jobs.ts';
import { loadStoreStatus } from '../../lib/ingest/status/store.ts';
import { recordReader } from '../../lib/records/reader.ts';
import { reportSchema } from '../../schemas/generated.ts';
import { temporaryContext } from '../support/context.ts';
import {
  action,
  at,
  costsKnownOn,
  importActions,
  importReports,
  marketsThrough,
  report,
  START,
} from '../support/records.ts';

const context = temporaryContext();

const euros = (day: number) => report(day, 'berlin', 100, { currency: 'EUR' });
const kronor = (day: number, unit = 'malmo') => report(day, unit, 1000, { currency: 'SEK' });
const rate = (day: number, currency: string, value: number) => ({
  date: formatDay(START + day),
  currency,
  rate: value,
});
const importRates = (...rates: object[]) => ingestFile(context, { kind: 'rates', path: 'rates.csv', batches: [rates] });
const findUnit = async (day: number, id: string) =>
  (await marketsThrough(context, day))[0].advertisers.flatMap(({ units }) => units).find((unit) => unit.id === id);

test('the first currency seen is the reporting one, and another is refused until it has a rate', async () => {
  await importReports(context, [euros(0)]);
  await expect(importReports(context, [kronor(0)])).rejects.toThrow('no rate from SEK to EUR on or before 2026-01-05');
  await importRates(rate(1, 'SEK', 0.1));
  const reasons = await validateCurrencies(context.store, [kronor(0), kronor(1), euros(0), report(0, 'plain', 1)]);
  expect(reasons).toEqual([expect.stringContaining('no rate from SEK'), undefined, undefined, undefined]);
  expect(await loadStoreStatus(context.store)).toMatchObject({ currency: 'EUR', reports: { cost: 100 } });
});

test("totals use each day's rate, while a score converts all of its days, bids included, at the latest", async () => {
  await importRates(rate(0, 'SEK', 0.1), rate(2, 'SEK', 0.08), rate(9, 'SEK', 0.5));
  await importReports(
    context,
    [0, 1, 2].flatMap((day) => [euros(day), kronor(day)]),
  );
  await importActions(context, [action(at(1), 'malmo', { target: 'budget', new_value: 2000 })]);
  expect((await loadStoreStatus(context.store)).reports.cost).toBe(300 + 100 + 100 + 80);
  const costs = costsKnownOn(await marketsThrough(context, 2), 2);
  expect(costs).toMatchObject({ 'berlin/0': 100, 'malmo/0': 80, 'malmo/1': 80, 'malmo/2': 80 });
  expect((await findUnit(2, 'malmo'))?.actions[0].newValue).toBeCloseTo(160);
  expect(await context.store.query("SELECT DISTINCT cost FROM reports WHERE currency = 'SEK'")).toEqual([
    { cost: 1000 },
  ]);
});

test('a corrected rate changes the totals, and rates that reports need cannot be undone', async () => {
  const first = await importRates(rate(0, 'SEK', 0.1));
  await importReports(context, [euros(0), kronor(0, 'berlin')]);
  expect((await loadStoreStatus(context.store)).reports.cost).toBe(200);
  const revision = await loadRevision(context.store, 'default');
  const correction = await importRates(rate(0, 'SEK', 0.09));
  // The stored call list is made again only if this changes.
  expect(await loadRevision(context.store, 'default')).not.toBe(revision);
  expect((await loadStoreStatus(context.store)).reports.cost).toBe(190);
  const corrected = await loadRevision(context.store, 'default');
  await undoImport(context, correction.id as number);
  expect(await loadRevision(context.store, 'default')).not.toBe(corrected);
  expect((await loadStoreStatus(context.store)).reports.cost).toBe(200);
  await expect(undoImport(context, first.id as number)).rejects.toThrow('Stored reports need the rates of rates.csv');
});

test('rates that are quoted in another currency are refused, and so is a change of the reporting currency', async () => {
  await importReports(context, [euros(0)]);
  await expect(importRates(rate(0, 'EUR', 1.1))).rejects.toThrow('EUR is the reporting currency');
  const settings = { ...context.settings, currency: 'USD' };
  await expect(applyCurrencySetting({ ...context, settings })).rejects.toThrow('this store reports in EUR');
});

test("signals reach a unit's history, and a report that changes only a signal is a new version", async () => {
  const withSignals = (day: number, signals: Record<string, number>) => report(day, 'u', 5, { signals });
  await importReports(context, [withSignals(0, { tickets: 1 }), withSignals(0, { tickets: 3 }), report(1, 'u', 5)]);
  await importReports(context, [withSignals(1, { "card's": 1 })]);
  const { tickets, "card's": card } = (await findUnit(1, 'u'))?.signals ?? {};
  expect([...tickets]).toEqual([2, NaN]);
  expect([...card]).toEqual([NaN, 1]);
});

test('a report is read with its currency, its signals, and whether it removes the planned end', () => {
  const read = (more: object) => recordReader(reportSchema)({ ...report(0, 'u', 1), ...more });
  expect(read({ currency: 'sek', signals: { declined: true, low: 'no', stock: '2.5' } })).toMatchObject({
    currency: 'SEK',
    signals: { declined: 1, low: 0, stock: 2.5 },
    end_date: null,
  });
  expect(read({ end_date: '' })).toMatchObject({ end_date: formatDay(NO_PLANNED_END) });
  expect(() => read({ signals: { stock: 'plenty' } })).toThrow('signals.stock: "plenty" is not a number');
  expect(() => read({ currency: 'kronor' })).toThrow('is not a currency code');
});
