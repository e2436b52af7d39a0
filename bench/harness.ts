/** Times adkeep and its peers side by side, and turns the measurements into the rows that `npm run bench` prints. */

/** One comparison with one peer. `npm run bench -- --json` prints these, so the field names are public. */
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

export async function timeSeconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Returns how many times a second the work runs. It suits only quick, synchronous work. */
export function measureRate(work: () => unknown, duration = 0.3): number {
  const start = performance.now();
  let runs = 0;
  for (; performance.now() - start < 1000 * duration; runs++) work();
  return (1000 * runs) / (performance.now() - start);
}

/**
 * Returns each candidate's median measurement. The candidates take turns, so that noise on the machine affects them
 * all alike. The first `warmUps` rounds are discarded.
 */
export async function measureInterleaved<Name extends string>(
  candidates: Record<Name, () => number | Promise<number>>,
  { rounds = 5, warmUps = 1 } = {},
): Promise<Record<Name, number>> {
  const names = Object.keys(candidates) as Name[];
  const measurements = names.map((): number[] => []);
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const [index, name] of names.entries()) measurements[index].push(await candidates[name]());
  }
  const medians = names.map((name, index) => [name, median(measurements[index].slice(warmUps))]);
  return Object.fromEntries(medians);
}

/** Unless a row says otherwise, it aims to be this many times as fast as the best peer. */
const SPEED_GOAL = 2;

export interface Comparison {
  name: string;
  unit: string;
  better?: 'higher' | 'lower';
  goal?: number | null;
}

/** Builds a row for each peer, the best first. Only the best peer has a goal; the others are for reference. */
export function compare(
  { name, unit, better = 'higher', goal = SPEED_GOAL }: Comparison,
  { ours, ...peers }: { ours: number } & Record<string, number>,
): Row[] {
  if (![ours, ...Object.values(peers)].every(Number.isFinite)) throw new Error(`${name}: a measurement is missing`);
  return Object.entries(peers)
    .map(([peer_name, peer]) => ({ peer, peer_name, ratio: better === 'higher' ? ours / peer : peer / ours }))
    .sort((a, b) => a.ratio - b.ratio)
    .map((comparison, rank) => ({ name, unit, ours, ...comparison, goal: rank === 0 ? goal : null }));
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
