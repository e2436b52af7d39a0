/** `compute`, which answers at once when it is given what it was given last, as it is for a batch's timestamps. */
export function rememberingLast<Input, Output>(compute: (input: Input) => Output): (input: Input) => Output {
  let last: { input: Input; output: Output } | undefined;
  return (input) => {
    if (!last || last.input !== input) last = { input, output: compute(input) };
    return last.output;
  };
}

const MOST_REMEMBERED = 100_000;

/** `compute`, for inputs that recur, as a file's dates do. What gave undefined is worked out again. */
export function remembering<Input, Output>(compute: (input: Input) => Output): (input: Input) => Output {
  const known = new Map<Input, Output>();
  return (input) => {
    let output = known.get(input);
    if (output === undefined) {
      if (known.size === MOST_REMEMBERED) known.clear();
      output = compute(input);
      known.set(input, output);
    }
    return output;
  };
}
