/** Grouping the items of a list, and picking from them deterministically. */

/**
 * Stands in for Map.groupBy, which Node 20 lacks. A Map keeps the order and the type of its keys, as an object does
 * not.
 */
export function groupBy<Item, Key>(items: Iterable<Item>, getKey: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = getKey(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The item with the highest score, from a list that is not empty. The first wins a tie, and NaN displaces nothing. */
export function argMax<Item>(items: Item[], getScore: (item: Item) => number): Item {
  const scored = items.map((item) => ({ item, score: getScore(item) }));
  return scored.reduce((best, next) => (next.score > best.score ? next : best)).item;
}

/** A systematic sample: at most `maxCount` evenly spaced items, but never fewer than one. */
export function sampleEvenly<Item>(items: Item[], maxCount: number): Item[] {
  const length = Math.max(1, maxCount);
  const step = items.length / length;
  return step <= 1 ? items : Array.from({ length }, (_, index) => items[Math.floor(index * step)]);
}

/** The keys with the highest amounts, highest first. Ties are sorted by key, so the input's order does not matter. */
export const topKeys = (amounts: Iterable<[string, number]>, limit: number): string[] =>
  [...amounts]
    .sort(([leftKey, left], [rightKey, right]) => right - left || (leftKey < rightKey ? -1 : 1))
    .slice(0, limit)
    .map(([key]) => key);

/** The most frequent texts, among those that occur at least `minCount` times. */
export function mostFrequent(texts: Iterable<string>, limit: number, minCount: number = 1): string[] {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  const frequent = [...counts].filter(([, count]) => count >= minCount);
  return topKeys(frequent, limit);
}
