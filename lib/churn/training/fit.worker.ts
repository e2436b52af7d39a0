/** A helper thread, which trains one network and sends its snapshots back. */
import { parentPort, workerData } from 'node:worker_threads';
import { trainSnapshots } from './train-network.ts';

parentPort?.postMessage(trainSnapshots(workerData));
