/** The one currency in which a store reports money. Every feature that shows an amount needs it. */
import { decideOnce, listDecisions } from './decisions.ts';
import type { Store } from './store.ts';

const CURRENCY_KEY = 'currency/';

/** Returns null while no report has named a currency, and none is set. */
export async function loadReportingCurrency(store: Store): Promise<string | null> {
  return (await listDecisions<string>(store, CURRENCY_KEY)).at(-1)?.value ?? null;
}

/** Replaces `previous`, and returns the currency that won: two processes may each have seen another one first. */
export async function saveReportingCurrency(store: Store, currency: string, previous: string | null): Promise<string> {
  const choices = await listDecisions<string>(store, CURRENCY_KEY);
  const current = choices.at(-1)?.value ?? null;
  if (current !== null && current !== previous) return current;
  return decideOnce(store, CURRENCY_KEY + String(choices.length).padStart(4, '0'), currency);
}
