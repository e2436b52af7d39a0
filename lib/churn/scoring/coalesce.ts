/** Request coalescing, for work that costs little more for a hundred items than for one. */

/**
 * Wraps `run` so that one call is in progress at a time. Items that arrive meanwhile share the next call, and each
 * caller waits for the call that holds its items.
 */
export function coalesce<Item>(run: (items: Item[]) => Promise<void>): (items: Item[]) => Promise<void> {
  let previous: Promise<unknown> = Promise.resolve();
  let next: { items: Item[]; done: Promise<void> } | undefined;
  return (items) => {
    if (!next) {
      const gathered: Item[] = [];
      const done = previous.then(() => {
        next = undefined;
        return run(gathered);
      });
      next = { items: gathered, done };
      // A failure goes to this call's own callers, and does not stop the next call.
      previous = done.catch(() => {});
    }
    next.items.push(...items);
    return next.done;
  };
}
