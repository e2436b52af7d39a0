/** Keyset pagination. A cursor is the sort key of the last item before the page, as JSON in base64url. */
import * as z from 'zod';
import type { JsonSchema } from '../../records/json-schema.ts';

const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 1000;

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

const sortKeySchema = z.array(z.string());

const encodeCursor = (sortKey: string[]): string => Buffer.from(JSON.stringify(sortKey)).toString('base64url');

function decodeCursor(cursor: string, context: z.RefinementCtx): string[] {
  try {
    return sortKeySchema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    context.addIssue('is not one that this list gave');
    return z.NEVER;
  }
}

/** The query of a list. The handler receives `cursor` already decoded. */
export const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(DEFAULT_PAGE_SIZE),
  cursor: z.string().transform(decodeCursor).optional(),
});

/** Query for one item more than `limit`: the extra item shows that there is a next page. */
export function toPage<Item>(found: Item[], limit: number, getSortKey: (item: Item) => string[]): Page<Item> {
  const items = found.slice(0, limit);
  return { items, next: found.length > limit ? encodeCursor(getSortKey(items[limit - 1])) : null };
}

export const pageResponse = (item: JsonSchema): JsonSchema => ({
  200: { type: 'object', properties: { items: { type: 'array', items: item }, next: { type: ['string', 'null'] } } },
});

/** A list that is ranked outside the store has the number of items before the page as its cursor. */
export const toOffset = (cursor?: string[]): number => Math.max(0, Number.parseInt(cursor?.[0] ?? '', 10) || 0);
