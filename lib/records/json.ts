/** Parses JSON without rounding long integers, which platforms such as Meta use as ids. */

/** A quick test for 16 digits in a row. V8 runs it six times faster with the digits written out than with `{16}`. */
const SIXTEEN_DIGITS = new RegExp(`[^.\\d]${'\\d'.repeat(16)}`);
const LONG_INTEGER_VALUE = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

const quoteLongInteger = (token: string): string => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token);

/**
 * Works as JSON.parse does, except that an integer of 16 or more digits becomes a string. Such integers are quoted in
 * the text, because Node 20 does not show a reviver the source of a number. Invalid JSON throws a SyntaxError.
 */
export function parseJson(text: string): unknown {
  const value = JSON.parse(text);
  if (!SIXTEEN_DIGITS.test(text) || !LONG_INTEGER_VALUE.test(text)) return value;
  return JSON.parse(text.replace(STRING_OR_NUMBER, quoteLongInteger));
}
