/** Learning from the replay buffer: on request, and on a schedule. */

import { UserError } from '../../base/errors.ts';
import type { Progress } from '../../base/progress.ts';
import type { Ports } from '../../platform/process/context.ts';
import { inWorker } from '../../platform/process/workers.ts';
import { AUCTION, changeChampion, digestOf, putModel, reignsOf } from '../../registry/store.ts';
import { readIntents, readLogs, ripeSpan, type Span, trimBuffer } from '../logs/replay-buffer-store.ts';
import { chooseMechanism, type MechanismOptions } from '../serving/batch-jobs.ts';
import type { Audit } from './audit.ts';
import type { Frontier } from './frontier.ts';
import { type AuctionSettings, DEFAULT_AUCTION_SETTINGS } from './settings.ts';
import { auctionNote, championMechanism, type MechanismCard, pruneMechanisms } from './store.ts';
import type { PackedLogs } from './tasks.ts';

/** These bound the time and memory of a training, however large the buffer is. */
const [MOST_LOGS, MOST_ADS, MOST_INTENTS] = [200_000, 600_000, 500_000];
const FEWEST_AUDITED = 100;
const FRONTIER_STEPS = 500;

type KeptAudit = Audit & { mechanism: string; time: string };
type KeptFrontier = { time: string; curves: Frontier };

const keptSettings = auctionNote<AuctionSettings>('settings');
const lastTrainedOn = auctionNote<string>('trained-on');
export const latestAudit = auctionNote<KeptAudit>('audit');
export const latestFrontier = auctionNote<KeptFrontier>('frontier');

const ripeBy = ({ settings }: Ports): number => Date.now() - Math.round(60_000 * settings.feedbackWindowMinutes);

async function readBuffer(ports: Ports): Promise<{ span: Span; packed: PackedLogs }> {
  const { store, settings } = ports;
  const by = ripeBy(ports);
  // Feedback that a broker still holds would otherwise count as no click.
  await ports.caughtUp();
  const span = await ripeSpan(store, by, MOST_LOGS);
  const [logs, intents] = [await readLogs(store, by, span, MOST_ADS), await readIntents(store, span, MOST_INTENTS)];
  return { span, packed: { logs, intents, timeZone: settings.timeZone } };
}

/** To hand over to the worker. A short Buffer shares its memory with others, and is copied. */
const bytesOf = ({ logs }: PackedLogs): ArrayBuffer[] =>
  logs.length > Buffer.poolSize ? [logs.buffer as ArrayBuffer] : [];

export type AuctionTraining = MechanismCard & { state: 'champion' | 'waiting' | 'refused' };
type Options = Partial<AuctionSettings> & { progress?: Progress };

/** The champion changes last, in one write, so a training that is killed costs nothing. */
export async function trainAuction(ports: Ports, { progress, ...asked }: Options = {}): Promise<AuctionTraining> {
  const { store } = ports;
  const { weights } = (await keptSettings.read(store)) ?? DEFAULT_AUCTION_SETTINGS;
  const settings = { ...DEFAULT_AUCTION_SETTINGS, weights, ...asked };
  const [past, champion] = [await reignsOf(store, AUCTION), await championMechanism(store)];
  progress?.('Reading the logs', 0);
  const { span, packed } = await readBuffer(ports);
  const { model, verdict } = await inWorker(
    'trainAuction',
    { packed, settings, champion: champion?.model },
    progress,
    bytesOf(packed),
  );

  const [first_day, last_day] = [span.first.slice(0, 10), span.last.slice(0, 10)];
  const id = `auction-${last_day}-${digestOf(model)}`;
  const [trained_at, gate] = [new Date().toISOString(), { ...verdict, against: champion?.id }];
  const card = { id, ...AUCTION, trained_at, first_day, last_day, logs: span.logs, settings, gate };
  await keptSettings.put(store, settings);
  await lastTrainedOn.put(store, JSON.stringify(span));
  if (id === champion?.id) return { ...card, state: 'champion' };
  await putModel(store, card, model);
  if (!verdict.passed) return { ...card, state: 'refused' };
  const reign = { model: id, pinned: false, by: 'gate' } as const;
  const tookOver = !past.at(-1)?.pinned && (await changeChampion(store, AUCTION, past, reign));
  return { ...card, state: tookOver ? 'champion' : 'waiting' };
}

/** Runs a mechanism in the shadow of the newest logs. The champion's audit is kept, for the console. */
export async function auditAuction(
  ports: Ports,
  options: MechanismOptions & { tolerance?: number } = {},
): Promise<KeptAudit> {
  const choice = await chooseMechanism(async () => ports, options);
  const { tolerance } = { ...((await keptSettings.read(ports.store)) ?? DEFAULT_AUCTION_SETTINGS), ...options };
  const { span, packed } = await readBuffer(ports);
  if (span.logs < FEWEST_AUDITED) {
    throw new UserError('too-little-data', `An audit needs ${FEWEST_AUDITED} auction logs, not ${span.logs}.`);
  }
  const figures = await inWorker('auditAuction', { packed, choice, tolerance }, undefined, bytesOf(packed));
  const mechanism = ('model' in choice && choice.id) || ('lambdas' in choice ? 'ugsp' : 'gsp');
  const audit = { mechanism, time: new Date().toISOString(), ...figures };
  if ('model' in choice) await latestAudit.put(ports.store, audit);
  return audit;
}

/** GSP and uGSP know no tolerance, so by default ours is drawn with none. */
export async function traceFrontier(ports: Ports, { progress, ...asked }: Options = {}): Promise<KeptFrontier> {
  const settings = { ...DEFAULT_AUCTION_SETTINGS, tolerance: 1, steps: FRONTIER_STEPS, ...asked };
  const { packed } = await readBuffer(ports);
  const curves = await inWorker('traceFrontier', { packed, settings }, progress, bytesOf(packed));
  const frontier = { time: new Date().toISOString(), curves };
  await latestFrontier.put(ports.store, frontier);
  return frontier;
}

/** The scheduled run. It trains with the last settings, if logs have ripened since the last training. */
export async function retrainAuction(ports: Ports): Promise<AuctionTraining | undefined> {
  const { store, settings } = ports;
  await trimBuffer(store, settings.auctionBuffer);
  await pruneMechanisms(store);
  const span = await ripeSpan(store, ripeBy(ports), MOST_LOGS);
  if (span.logs === 0 || JSON.stringify(span) === (await lastTrainedOn.read(store))) return undefined;
  try {
    const training = await trainAuction(ports, await keptSettings.read(store));
    if (await championMechanism(store)) await auditAuction(ports);
    return training;
  } catch (error) {
    if (error instanceof UserError && error.code === 'too-little-data') return undefined;
    throw error;
  }
}
