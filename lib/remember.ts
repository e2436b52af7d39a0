/** `compute`, which answers at once when it is given what it was given last, as it is for a batch's timestamps. */
export function rememberingLast<Input, Output>(compute: (input: Input) => Output): (input: Input) => Output {
  let last: { input: Input; output: Output } | undefined;
  return (input) => {
    if (!last || last.input !== input) last = { input, output: compute(input) };
    return last.output;
  };
}
