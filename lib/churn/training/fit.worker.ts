/** A helper thread, which trains networks until none is left and then sends them back. */
import { parentPort, workerData } from 'node:worker_threads';
import { trainUnclaimed } from './train-network.ts';

parentPort?.postMessage(trainUnclaimed(workerData));
