/** Turns what a file calls its currency, such as "eur", "€" or "US Dollar", into an ISO 4217 code. */
import { once } from 'es-toolkit';
import { AmbiguityError } from '../errors.ts';

const CODES = Intl.supportedValuesOf('currency');

/** The currencies that each symbol can mean. Those after a bar are taken only when the user works in them. */
const SYMBOLS: Record<string, string> = {
  $: 'USD | AUD CAD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP',
  '£': 'GBP | EGP',
  '¥': 'JPY CNY',
  元: 'CNY | TWD HKD',
  KR: 'SEK NOK DKK ISK',
  RS: 'INR | PKR LKR NPR',
  ...Object.fromEntries(
    `€=EUR ₹=INR ₩=KRW 원=KRW 円=JPY JP¥=JPY CN¥=CNY ₽=RUB РУБ=RUB Р=RUB ₺=TRY TL=TRY ₫=VND ฿=THB ₱=PHP ₪=ILS ₴=UAH ₦=NGN
     ₸=KZT US$=USD $US=USD A$=AUD AU$=AUD C$=CAD CA$=CAD $CA=CAD NZ$=NZD S$=SGD HK$=HKD NT$=TWD MX$=MXN R$=BRL RP=IDR
     RM=MYR ZŁ=PLN KČ=CZK FT=HUF LEI=RON FR=CHF S/=PEN`
      .split(/\s+/)
      .map((pair) => pair.split('=')),
  ),
};

export const isCurrencyCode = (cell: unknown): boolean => CODES.includes(String(cell).trim().toUpperCase());

const normalizeLabel = (label: string): string => label.normalize('NFKC').replace(/[\s.]/g, '').toUpperCase();

const loadCodesByName = once((): Map<string, string> => {
  const names = new Intl.DisplayNames('en', { type: 'currency' });
  return new Map(CODES.map((code) => [normalizeLabel(names.of(code) ?? code), code]));
});

/** `preferred` settles a symbol that several currencies share. A label that is not known is returned as it is. */
export function toCurrencyCode(label: string, preferred?: string | null): string {
  const key = normalizeLabel(label);
  if (!Object.hasOwn(SYMBOLS, key)) return /^[A-Z]{3}$/.test(key) ? key : (loadCodesByName().get(key) ?? label);
  if (preferred && SYMBOLS[key].split(' ').includes(preferred)) return preferred;
  const codes = SYMBOLS[key].split(' | ')[0].split(' ');
  if (codes.length === 1) return codes[0];
  throw new AmbiguityError({
    problem: `its amounts are in "${label}", which is the sign of several currencies.`,
    fixes: codes.map((value) => ({ option: 'currency', value })),
  });
}

/** Finds a code in a title such as "Currency: SEK" or "Spend by day (EUR)". */
export function findCurrencyInTitle(title: string): string | undefined {
  const words = title.matchAll(
    /(?:[Cc]urrency(?: [Cc]ode)?|Währung|Devise|Mone?da|Moeda|Valuta|通貨|\bin|\()\W{0,3}([A-Z]{3})\b/g,
  );
  // In a title, "ALL" is hardly ever Albania's lek.
  return [...words].map(([, code]) => code).find((code) => code !== 'ALL' && CODES.includes(code));
}
