/** Caches for pure functions of one argument. */

/** Caches only the latest call. That suits inputs that come in runs, such as the timestamps of a batch. */
export function memoizeLast<Input, Output>(compute: (input: Input) => Output): (input: Input) => Output {
  let last: { input: Input; output: Output } | undefined;
  return (input) => {
    if (!last || last.input !== input) last = { input, output: compute(input) };
    return last.output;
  };
}

const MAX_CACHE_ENTRIES = 100_000;

/**
 * Caches every result but undefined. The inputs often come from users, so the cache is emptied when it is full, and
 * cannot grow without limit in a long-running service.
 */
export function memoize<Input, Output>(compute: (input: Input) => Output): (input: Input) => Output {
  const cache = new Map<Input, Output>();
  return (input) => {
    let output = cache.get(input);
    if (output === undefined) {
      if (cache.size === MAX_CACHE_ENTRIES) cache.clear();
      output = compute(input);
      cache.set(input, output);
    }
    return output;
  };
}
