/** The entries of the audit log, and what is kept out of them. */
import { isPlainObject } from 'es-toolkit';

export interface AuditEntry {
  id: string;
  time: string;
  /** A person, a token, or the account of the operating system that ran a command. */
  actor: string;
  /** The route or the command. */
  action: string;
  summary: string;
  /** A request's parameters and body, or a command's `arguments`. */
  details: Record<string, unknown>;
  /** A command that fails after it has written to the store is logged too. */
  failed: boolean;
}

const ERASED = '[erased]';

/** An id may be a whole text, an item of an option's list, a part of an alert's or a coupon's id, or a word. */
const PLACES_OF_IDS = [/.+/gs, /[^,=]+/g, /(?<=^coupon:[\d-]{10}:).+/gs, /[^\s:,=/]+/g];

function redactText(text: string, isErased: (id: string) => boolean): string {
  // The parts of an alert's id are percent-encoded. Unlike decodeURIComponent, this never throws.
  const decode = (part: string): string => new URLSearchParams(`id=${part}`).get('id') ?? '';
  const redactPart = (part: string): string => (isErased(part.trim()) || isErased(decode(part)) ? ERASED : part);
  return PLACES_OF_IDS.reduce((redacted, place) => redacted.replace(place, redactPart), text);
}

/** Replaces the erased ids anywhere in a JSON value. */
export function redactErasedIds<Value>(value: Value, isErased: (id: string) => boolean): Value {
  function redact(part: unknown): unknown {
    if (typeof part === 'string') return redactText(part, isErased);
    if (Array.isArray(part)) return part.map(redact);
    return isPlainObject(part) ? Object.fromEntries(Object.entries(part).map(redact) as [string, unknown][]) : part;
  }
  return redact(value) as Value;
}

/** A note is free text about an advertiser. It stays only with its alert or contact, where an erasure finds it. */
export const withoutNoteField = ({ note: _, ...details }: Record<string, unknown>): Record<string, unknown> => details;

export const withoutNoteOption = (words: string[]): string[] =>
  words.filter((word, place) => !/^--note(=|$)/.test(word) && words[place - 1] !== '--note');

/** Words the details on one line, such as `id: m-12, force: true`. */
export function formatDetails({ arguments: words, ...fields }: AuditEntry['details']): string {
  if (Array.isArray(words)) return words.join(' ');
  return Object.entries(fields)
    .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join(', ');
}
