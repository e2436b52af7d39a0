import { add, all, read, subtract, times, write } from './vector';

/** One step of Adam with decoupled weight decay: the weights are multiplied by `shrink`. `rate` is bias-corrected. */
export function adam(
  weights: usize,
  means: usize,
  squares: usize,
  gradient: usize,
  count: i32,
  rate: f32,
  shrink: f32,
): void {
  for (let index = 0; index < count; index += 4) {
    // The tiny terms keep the moments of unused embeddings from decaying into denormals, which are slow.
    const slope = add(read(gradient, index), all(1e-15));
    const mean = add(times(all(0.9), read(means, index)), times(all(0.1), slope));
    const square = add(times(all(0.999), read(squares, index)), times(all(0.001), times(slope, slope)));
    const step = f32x4.div(times(all(rate), mean), add(f32x4.sqrt(square), all(1e-8)));
    write(means, index, mean);
    write(squares, index, square);
    write(weights, index, subtract(times(all(shrink), read(weights, index)), step));
  }
}
