/** One network on one thread, from batches that are ready: our kernels beside XLA, ONNX Runtime, PyTorch and tfjs-node. */
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { indices } from '../lib/base/numbers.ts';
import { packageFile } from '../lib/base/package.ts';
import { dspn } from '../lib/churn/model/dspn.ts';
import { CHUNK } from '../lib/churn/model/ensemble.ts';
import { adam } from '../lib/nn/adam.ts';
import { download, scratch } from '../lib/nn/memory.ts';
import { kernelRuntime, type Runtime, tensorFlowRuntime } from '../lib/nn/runtime.ts';
import { mapWeights } from '../lib/nn/weights.ts';
import { assertSame, compare, interleaved, perSecond, type Row } from './harness.ts';
import { type Peer, startPeer } from './python.ts';
import { type Pass, writeTrace } from './trace.ts';
import { WINDOWS, type Workload, workload } from './workload.ts';

const ADAM = { rate: 0.003, decay: 0.1 };
/** A peer gets batches as large as suit it, and we use our own size. */
const PEER_BULK = 2048;
/** Our tanh is within 6e-5, and training compounds that. */
const TOLERANCE = 1e-3;

/** What it gave the first time, and a way to time it in windows a second. */
interface Contender {
  answers: number[];
  speed(): number | Promise<number>;
}

interface Field {
  work: Workload;
  folder: string;
  peers: Record<string, Peer>;
  runtimes: Record<string, Runtime>;
}

/** Takes the batches in turn, round and round. */
function inProcess(size: number, batches: Array<() => ArrayLike<number>>): Contender {
  let turn = 0;
  return {
    answers: batches.flatMap((batch) => Array.from(batch())),
    speed: () => size * perSecond(() => batches[turn++ % batches.length]()),
  };
}

async function inPython(peer: Peer, setUp: string, windows: number, given: { path: string }): Promise<Contender> {
  return {
    answers: await peer.call<number[]>(setUp, given),
    speed: async () => windows * (await peer.call('passes_per_second', { path: given.path })),
  };
}

async function race(name: string, contenders: Record<string, Contender>, compared: number): Promise<Row[]> {
  for (const [peer, { answers }] of Object.entries(contenders)) {
    assertSame(`${name}, ${peer}`, contenders.ours.answers.slice(0, compared), answers.slice(0, compared), TOLERANCE);
  }
  const speeds = await interleaved(
    mapWeights(contenders, ({ speed }) => speed),
    { rounds: 7 },
  );
  return compare({ name, unit: 'windows/s' }, speeds as { ours: number });
}

async function training({ work, folder, peers, runtimes }: Field, size: number): Promise<Row[]> {
  const given = { path: join(folder, `training-${size}.json`), ...ADAM };
  const losses = work.samples(size).map(({ loss }) => loss);
  writeTrace(given.path, losses, work.freshWeights());
  const contenders = mapWeights(runtimes, (runtime) => {
    const weights = work.freshWeights();
    const decay = mapWeights(weights, () => ADAM.decay);
    const step = adam(weights, decay, runtime);
    return inProcess(
      size,
      losses.map((loss) => () => [step(loss, ADAM.rate)]),
    );
  });
  for (const name in peers) contenders[name] = await inPython(peers[name], 'trainer', WINDOWS, given);
  // Each loss depends on all the gradients and updates before it. Rounding errors grow, so only the first are compared.
  return race(`DSPN training, batch ${size}`, contenders, 8);
}

async function scoring({ work, folder, peers, runtimes }: Field, bulk: boolean): Promise<Row[]> {
  const weights = work.freshWeights();
  const step = adam(weights);
  for (const { loss } of work.samples(32)) step(loss, ADAM.rate);

  const windows = bulk ? WINDOWS : 256;
  const sizeFor = (runtime?: Runtime): number => (!bulk ? 1 : runtime === kernelRuntime ? CHUNK : PEER_BULK);
  const passes = (size: number): Pass[] => {
    const samples = work.samples(size);
    return indices(windows / size).map((at) => (ops, own) => dspn(ops, own, samples[at].batch, 'wide').risks);
  };
  const path = join(folder, `scoring-${windows}.json`);
  writeTrace(path, passes(sizeFor()), weights);
  const contenders = mapWeights(runtimes, (runtime) => {
    const score = (pass: Pass) => () =>
      scratch(() => download(runtime.run(weights, (ops, own) => ({ risks: pass(ops, own) })).risks));
    return inProcess(sizeFor(runtime), passes(sizeFor(runtime)).map(score));
  });
  for (const name in peers) contenders[name] = await inPython(peers[name], 'scorer', windows, { path });
  return race(bulk ? 'DSPN scoring, bulk' : 'DSPN scoring, one window', contenders, Infinity);
}

function tfjsNode(): Record<string, Runtime> {
  Object.assign(process.env, { TF_NUM_INTRAOP_THREADS: '1', TF_NUM_INTEROP_THREADS: '1', TF_CPP_MIN_LOG_LEVEL: '2' });
  try {
    const modules = execFileSync(packageFile('infra/tfjs-node.sh'), { stdio: ['ignore', 'pipe', 2] });
    return { 'tfjs-node': tensorFlowRuntime(createRequire(`${String(modules).trim()}/`)('@tensorflow/tfjs-node')) };
  } catch (error) {
    console.error(`tfjs-node is left out: ${(error as Error).message}`);
    return {};
  }
}

export default async function (folder: string): Promise<Row[]> {
  using xla = startPeer('xla.py', { packages: ['numpy', 'tensorflow-cpu'] });
  using onnx = startPeer('ort.py', { packages: ['numpy', 'onnx', 'onnxruntime'] });
  using torch = startPeer('pytorch.py', { packages: ['numpy', 'torch'] });
  const field = { work: workload(), folder, runtimes: { ours: kernelRuntime, ...tfjsNode() } };
  const trainers = { ...field, peers: { 'TensorFlow XLA': xla, PyTorch: torch } };
  const scorers = { ...field, peers: { 'TensorFlow XLA': xla, 'ONNX Runtime': onnx } };
  return [
    ...(await training(trainers, 32)),
    ...(await training(trainers, 512)),
    ...(await scoring(scorers, false)),
    ...(await scoring(scorers, true)),
  ];
}
