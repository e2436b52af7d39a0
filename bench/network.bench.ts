/** Times one network on one thread, on prepared batches: our kernels beside XLA, ONNX Runtime, PyTorch and tfjs-node. */
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { indices } from '../lib/base/numbers.ts';
import { packageFile } from '../lib/base/package.ts';
import { dspn } from '../lib/churn/model/dspn.ts';
import { INFERENCE_BATCH_SIZE } from '../lib/churn/model/ensemble.ts';
import { adam } from '../lib/nn/adam.ts';
import { download, withScratchMemory } from '../lib/nn/memory.ts';
import { kernelRuntime, type Runtime, tensorFlowRuntime } from '../lib/nn/runtime.ts';
import { mapWeights } from '../lib/nn/weights.ts';
import { assertSame, compare, measureInterleaved, measureRate, type Row } from './harness.ts';
import { type Peer, startPeer } from './python.ts';
import { type ForwardPass, writeTrace } from './trace.ts';
import { buildWorkload, WINDOWS, type Workload } from './workload.ts';

const ADAM = { rate: 0.003, decay: 0.1 };
/** A peer gets batches as large as suit it, and we use our own size. */
const PEER_BATCH_SIZE = 2048;
/** Our tanh approximation has an error of up to 6e-5, which training compounds. */
const TOLERANCE = 1e-3;

/** `answers` are the results of its first run, and `speed` measures it in windows a second. */
interface Implementation {
  answers: number[];
  speed(): number | Promise<number>;
}

interface Setup {
  work: Workload;
  folder: string;
  peers: Record<string, Peer>;
  runtimes: Record<string, Runtime>;
}

/** Cycles through the batches in this process. */
function inProcess(size: number, batches: Array<() => ArrayLike<number>>): Implementation {
  let turn = 0;
  return {
    answers: batches.flatMap((batch) => Array.from(batch())),
    speed: () => size * measureRate(() => batches[turn++ % batches.length]()),
  };
}

async function inPython(
  peer: Peer,
  setUp: string,
  windows: number,
  peerInput: { path: string },
): Promise<Implementation> {
  return {
    answers: await peer.call<number[]>(setUp, peerInput),
    speed: async () => windows * (await peer.call('passes_per_second', { path: peerInput.path })),
  };
}

async function compareSpeeds(
  name: string,
  implementations: Record<string, Implementation>,
  compared: number,
): Promise<Row[]> {
  for (const [peer, { answers }] of Object.entries(implementations)) {
    assertSame(
      `${name}, ${peer}`,
      implementations.ours.answers.slice(0, compared),
      answers.slice(0, compared),
      TOLERANCE,
    );
  }
  const speeds = await measureInterleaved(
    mapWeights(implementations, ({ speed }) => speed),
    { rounds: 7 },
  );
  return compare({ name, unit: 'windows/s' }, speeds as { ours: number });
}

async function compareTraining({ work, folder, peers, runtimes }: Setup, size: number): Promise<Row[]> {
  const peerInput = { path: join(folder, `training-${size}.json`), ...ADAM };
  const losses = work.batches(size).map(({ loss }) => loss);
  writeTrace(peerInput.path, losses, work.freshWeights());
  const implementations = mapWeights(runtimes, (runtime) => {
    const weights = work.freshWeights();
    const decay = mapWeights(weights, () => ADAM.decay);
    const step = adam(weights, decay, runtime);
    return inProcess(
      size,
      losses.map((loss) => () => [step(loss, ADAM.rate)]),
    );
  });
  for (const name in peers) implementations[name] = await inPython(peers[name], 'trainer', WINDOWS, peerInput);
  // Each loss depends on all the gradients and updates before it. Rounding errors grow, so only the first are compared.
  return compareSpeeds(`DSPN training, batch ${size}`, implementations, 8);
}

async function compareScoring({ work, folder, peers, runtimes }: Setup, bulk: boolean): Promise<Row[]> {
  const weights = work.freshWeights();
  const step = adam(weights);
  for (const { loss } of work.batches(32)) step(loss, ADAM.rate);

  const windows = bulk ? WINDOWS : 256;
  const sizeFor = (runtime?: Runtime): number =>
    !bulk ? 1 : runtime === kernelRuntime ? INFERENCE_BATCH_SIZE : PEER_BATCH_SIZE;
  const passes = (size: number): ForwardPass[] => {
    const batches = work.batches(size);
    return indices(windows / size).map((at) => (ops, own) => dspn(ops, own, batches[at].batch, 'wide').risks);
  };
  const path = join(folder, `scoring-${windows}.json`);
  writeTrace(path, passes(sizeFor()), weights);
  const implementations = mapWeights(runtimes, (runtime) => {
    const score = (pass: ForwardPass) => () =>
      withScratchMemory(() => download(runtime.run(weights, (ops, own) => ({ risks: pass(ops, own) })).risks));
    return inProcess(sizeFor(runtime), passes(sizeFor(runtime)).map(score));
  });
  for (const name in peers) implementations[name] = await inPython(peers[name], 'scorer', windows, { path });
  return compareSpeeds(bulk ? 'DSPN scoring, bulk' : 'DSPN scoring, one window', implementations, Infinity);
}

function loadTfjsNode(): Record<string, Runtime> {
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
  const setup = { work: buildWorkload(), folder, runtimes: { ours: kernelRuntime, ...loadTfjsNode() } };
  const trainers = { ...setup, peers: { 'TensorFlow XLA': xla, PyTorch: torch } };
  const scorers = { ...setup, peers: { 'TensorFlow XLA': xla, 'ONNX Runtime': onnx } };
  return [
    ...(await compareTraining(trainers, 32)),
    ...(await compareTraining(trainers, 512)),
    ...(await compareScoring(scorers, false)),
    ...(await compareScoring(scorers, true)),
  ];
}
