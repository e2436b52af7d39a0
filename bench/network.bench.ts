/** One network on one thread, from batches that are ready: our kernels beside XLA, ONNX Runtime and PyTorch. */
import { join } from 'node:path';
import { dspn } from '../lib/churn/dspn.ts';
import { CHUNK } from '../lib/churn/ensemble.ts';
import { adam } from '../lib/nn/adam.ts';
import { fused } from '../lib/nn/fused.ts';
import { download, scratch } from '../lib/nn/memory.ts';
import { mapWeights } from '../lib/nn/weights.ts';
import { assertSame, compare, interleaved, perSecond, type Row } from './harness.ts';
import { type Peer, startPeer } from './python.ts';
import { type Pass, writeTrace } from './trace.ts';
import { WINDOWS, type Workload, workload } from './workload.ts';

const ADAM = { rate: 0.003, decay: 0.1 };
/** A peer gets batches as large as suit it, and we use our own size. */
const PEER_BULK = 2048;

type Peers = Record<string, Peer>;

function race(windows: number, ours: () => unknown, peers: Peers, path: string) {
  const theirs = mapWeights(peers, (peer) => async () => windows * (await peer.call('passes_per_second', { path })));
  return interleaved({ ours: () => windows * perSecond(ours), ...theirs }, { rounds: 7 });
}

async function training(work: Workload, size: number, peers: Peers, folder: string): Promise<Row[]> {
  const [weights, path] = [work.freshWeights(), join(folder, `training-${size}.json`)];
  const losses = work.samples(size).map(({ loss }) => loss);
  writeTrace(path, losses, weights);
  const step = adam(
    weights,
    mapWeights(weights, () => ADAM.decay),
  );
  const train = (): number[] => losses.map((loss) => step(loss, ADAM.rate));

  // Each loss depends on all the gradients and updates before it. Rounding errors grow, so only the first are compared.
  const expected = train().slice(0, 8);
  for (const [name, peer] of Object.entries(peers)) {
    assertSame(
      `${name}'s losses`,
      expected,
      (await peer.call<number[]>('trainer', { path, ...ADAM })).slice(0, 8),
      1e-3,
    );
  }
  return compare({ name: `DSPN training, batch ${size}`, unit: 'windows/s' }, await race(WINDOWS, train, peers, path));
}

async function scoring(work: Workload, bulk: boolean, peers: Peers, folder: string): Promise<Row[]> {
  const weights = work.freshWeights();
  const step = adam(weights);
  for (const { loss } of work.samples(32)) step(loss, ADAM.rate);

  const windows = bulk ? WINDOWS : 256;
  const passes = (size: number): Pass[] =>
    work
      .samples(size)
      .slice(0, windows / size)
      .map(
        ({ batch }) =>
          (ops, given) =>
            dspn(ops, given, batch, 'wide').risks,
      );
  const path = join(folder, `scoring-${windows}.json`);
  writeTrace(path, passes(bulk ? PEER_BULK : 1), weights);
  const ours = passes(bulk ? CHUNK : 1);
  const score = (): Float32Array[] => ours.map((pass) => scratch(() => download(pass(fused, weights))));

  const expected = score().flatMap((risks) => [...risks]);
  for (const [name, peer] of Object.entries(peers)) {
    assertSame(`${name}'s scores`, expected, await peer.call<number[]>('scorer', { path }));
  }
  const name = bulk ? 'DSPN scoring, bulk' : 'DSPN scoring, one window';
  return compare({ name, unit: 'windows/s' }, await race(windows, score, peers, path));
}

export default async function (folder: string): Promise<Row[]> {
  using xla = startPeer('xla.py', { packages: ['numpy', 'tensorflow-cpu'] });
  using onnx = startPeer('ort.py', { packages: ['numpy', 'onnx', 'onnxruntime'] });
  using torch = startPeer('pytorch.py', { packages: ['numpy', 'torch'] });
  const work = workload();
  const trainers = { 'TensorFlow XLA': xla, PyTorch: torch };
  const scorers = { 'TensorFlow XLA': xla, 'ONNX Runtime': onnx };
  return [
    ...(await training(work, 32, trainers, folder)),
    ...(await training(work, 512, trainers, folder)),
    ...(await scoring(work, false, scorers, folder)),
    ...(await scoring(work, true, scorers, folder)),
  ];
}
