/** What every benchmark is made of: interleaved measurements, and the rows that they become. */

export interface Row {
  name: string;
  unit: string;
  ours: number;
  peer: number;
  peer_name: string;
  /** Above 1 when we are ahead. */
  ratio: number;
  /** The ratio that we aim for, or null for a row that is only for reference. */
  goal: number | null;
}

/** The default export of each `*.bench.ts`. It gets an empty folder, which is removed afterwards. */
export type Benchmark = (folder: string) => Promise<Row[]>;

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function seconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** How often quick, synchronous work runs in a second. */
export function perSecond(work: () => unknown, duration = 0.3): number {
  const start = performance.now();
  let runs = 0;
  for (; performance.now() - start < 1000 * duration; runs++) work();
  return (1000 * runs) / (performance.now() - start);
}

/**
 * The median of each contender's figures. They take turns, so that a noisy spell on the machine falls on them all,
 * after `warmUps` turns that do not count.
 */
export async function interleaved<Name extends string>(
  contenders: Record<Name, () => number | Promise<number>>,
  { rounds = 5, warmUps = 1 } = {},
): Promise<Record<Name, number>> {
  const names = Object.keys(contenders) as Name[];
  const figures = names.map((): number[] => []);
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const [index, name] of names.entries()) figures[index].push(await contenders[name]());
  }
  const medians = names.map((name, index) => [name, median(figures[index].slice(warmUps))]);
  return Object.fromEntries(medians);
}

export interface Comparison {
  name: string;
  unit: string;
  better?: 'higher' | 'lower';
  goal?: number | null;
}

/** A row for each peer, the best first. The goal is set against that one alone. */
export function compare(
  { name, unit, better = 'higher', goal = 2 }: Comparison,
  { ours, ...peers }: { ours: number } & Record<string, number>,
): Row[] {
  return Object.entries(peers)
    .map(([peer_name, peer]) => ({ peer, peer_name, ratio: better === 'higher' ? ours / peer : peer / ours }))
    .sort((a, b) => a.ratio - b.ratio)
    .map((versus, place) => ({ name, unit, ours, ...versus, goal: place === 0 ? goal : null }));
}

/** A peer that gives other answers is not doing the same work, so its figure must not be shown. */
export function assertSame(what: string, ours: ArrayLike<number>, peer: ArrayLike<number>, tolerance = 1e-4): void {
  if (ours.length === 0 || ours.length !== peer.length) {
    throw new Error(`${what}: we have ${ours.length} answers and the peer has ${peer.length}`);
  }
  for (let index = 0; index < ours.length; index++) {
    if (Math.abs(ours[index] - peer[index]) <= tolerance * Math.max(1, Math.abs(ours[index]))) continue;
    throw new Error(`${what}: answer ${index} is ${ours[index]} for us and ${peer[index]} for the peer`);
  }
}
