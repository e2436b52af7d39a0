/** Takes in exchange rates, and keeps out the reports that could not be converted into the reporting currency. */
import { type Rate, type Report, rateSchema } from '../../../schemas/generated.ts';
import { type Day, parseDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { loadReportingCurrency, saveReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Input } from '../../platform/inputs/input.ts';
import type { RecoveryStep } from '../../platform/process/context.ts';
import { deriveChangedDays } from '../days/jobs.ts';
import { markDaysChanged } from '../days/store.ts';
import { DEFAULT_SOURCE, nextTimestamp } from '../deliveries.ts';
import type { Import } from '../imports/record.ts';
import type { ImportKind } from '../imports/store.ts';
import { adoptCurrency, type Exchange, findMissingRate, findWrongBase } from './exchange.ts';
import {
  encodeRates,
  listDaysInCurrencies,
  listRates,
  listReportCurrencies,
  listStagedRates,
  loadExchange,
} from './store.ts';

/** Makes ADKEEP_CURRENCY the store's reporting currency. It cannot change once stored money depends on the old one. */
export const applyCurrencySetting: RecoveryStep = async ({ store, settings }) => {
  if (!settings.currency) return;
  const { currency, firstRateDays } = await loadExchange(store);
  if (currency === settings.currency) return;
  if (currency !== null && (firstRateDays.size > 0 || (await listReportCurrencies(store)).length > 0)) {
    const advice = `Unset it, and import rates into ${currency}. To report in ${settings.currency}, start a new store.`;
    throw new UserError(
      'conflict',
      `ADKEEP_CURRENCY is ${settings.currency}, but this store reports in ${currency}. ${advice}`,
    );
  }
  await saveReportingCurrency(store, settings.currency, currency);
};

async function saveAdopted(store: Store, before: Exchange, adopted: Exchange): Promise<Exchange> {
  if (adopted.currency === null || adopted.currency === before.currency) return adopted;
  return { ...adopted, currency: await saveReportingCurrency(store, adopted.currency, null) };
}

/** Returns, for each streamed report, the reason why its money cannot be converted, if it cannot. */
export async function validateCurrencies(store: Store, reports: Report[]): Promise<(string | undefined)[]> {
  const seen = new Set<string>();
  for (const { currency } of reports) if (currency) seen.add(currency);
  if (seen.size === 0) return [];
  const stored = await loadExchange(store);
  const exchange = await saveAdopted(store, stored, adoptCurrency(stored, [...seen]));
  return reports.map(({ currency, date }) =>
    currency ? findMissingRate(exchange, currency, parseDay(date)) : undefined,
  );
}

function findFirstMissingRate(exchange: Exchange, used: { currency: string; first: Day }[]): string | undefined {
  return used.map(({ currency, first }) => findMissingRate(exchange, currency, first)).find(Boolean);
}

/** Refuses a staged file of reports unless all of its money can be converted. A refused file chooses no currency. */
export async function checkStagedCurrencies(store: Store, { id, path }: Import): Promise<void> {
  const used = await listReportCurrencies(store, id);
  if (used.length === 0) return;
  const seen = used.map(({ currency }) => currency);
  const stored = await loadExchange(store);
  const adopted = adoptCurrency(stored, seen);
  const reason =
    findFirstMissingRate(adopted, used) ?? findFirstMissingRate(await saveAdopted(store, stored, adopted), used);
  if (reason) throw new UserError('invalid', `${path}: ${reason}. Nothing of this file was stored.`);
}

/** The totals of days in these currencies must be made again. */
async function markConvertedDays(store: Store, rates: Rate[]): Promise<void> {
  const currencies = [...new Set(rates.map(({ currency }) => currency))];
  await markDaysChanged(store, await listDaysInCurrencies(store, currencies), { isRateChange: true });
}

/** Stores rates, and returns how many of them were new. */
async function storeRates(store: Store, rates: Rate[], id: number): Promise<number> {
  const current = new Map((await listRates(store)).map(({ date, currency, rate }) => [date + currency, rate]));
  await store.insert('rates', encodeRates(rates, { id, source: DEFAULT_SOURCE }));
  await markConvertedDays(store, rates);
  return rates.filter(({ date, currency, rate }) => current.get(date + currency) !== rate).length;
}

async function validateRates(store: Store, rates: Rate[]): Promise<(string | undefined)[]> {
  const currency = await loadReportingCurrency(store);
  return rates.map((rate) => findWrongBase(currency, rate));
}

export const rateInput: Input<Rate> = {
  name: 'rates',
  schema: rateSchema,
  service: 'ingest',
  validate: (rates, { store }) => validateRates(store, rates),
  async store({ store }, rates) {
    const stored = await storeRates(store, rates, nextTimestamp(rates.length));
    return { stored, duplicate: rates.length - stored };
  },
};

export const rateImportKind: ImportKind<Rate> = {
  name: 'rates',
  schema: rateSchema,
  encode: encodeRates,
  async checkStaged(store, { id, path }) {
    const reason = (await validateRates(store, await listStagedRates(store, id))).find(Boolean);
    if (reason) throw new UserError('invalid', `${path}: ${reason}. Nothing of this file was stored.`);
  },
  publish: async (store, { id }) => storeRates(store, await listStagedRates(store, id), id),
  async checkUndo(store, { id, path }) {
    if (!findFirstMissingRate(await loadExchange(store, id), await listReportCurrencies(store))) return;
    const advice = 'Import the right rates over them, or undo those reports first.';
    throw new UserError('conflict', `Stored reports need the rates of ${path}. ${advice}`);
  },
  afterPublish: (store) => deriveChangedDays({ store }),
  async afterUndo(store) {
    await markConvertedDays(store, await listRates(store));
    await deriveChangedDays({ store });
  },
};
