/** Trains, audits and compares mechanisms on the stored logs, on request or on a schedule. */

import { isEqual } from 'es-toolkit';
import { UserError } from '../../base/errors.ts';
import type { Progress } from '../../base/progress.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { loadIncumbent, submitChallenger } from '../../registry/jobs.ts';
import { hashModel } from '../../registry/models.ts';
import { findMatureSpan, readLogs } from '../logs/buffer-store.ts';
import { readIntents } from '../logs/intent-store.ts';
import type { MechanismModel } from '../mechanism/spec.ts';
import { chooseMechanism, type MechanismOptions } from '../serving/batch-jobs.ts';
import type { auctionTasks } from '../tasks.ts';
import type { Audit } from './audit.ts';
import type { Frontier } from './frontier.ts';
import {
  type AuctionSettings,
  countHeldOut,
  DEFAULT_AUCTION_SETTINGS,
  mergeSettings,
  restoreSettings,
  type SavedSettings,
} from './settings.ts';
import { AUCTION, auctionState, loadChampionMechanism, type MechanismCard, pruneMechanisms } from './store.ts';

/** These bound the time and memory of a training, however large the buffer is. */
const MAX_LOGS = 200_000;
const MAX_ADS = 600_000;
const MAX_INTENTS = 500_000;

const MIN_AUDITED_LOGS = 100;
const FRONTIER_STEPS = 375;

type SavedAudit = Audit & { mechanism: string; time: string };
type SavedFrontier = { time: string; curves: Frontier };

const savedSettings = auctionState<SavedSettings>('settings');
export const loadSettings = async ({ store }: Context): Promise<AuctionSettings> =>
  restoreSettings(await savedSettings.read(store));
/** The logs and settings of the last training. */
const lastTrainingInput = auctionState<unknown>('trained-on');
export const latestAudit = auctionState<SavedAudit>('audit');
export const latestFrontier = auctionState<SavedFrontier>('frontier');

const inWorker = workerClient<typeof auctionTasks>();

/** The feedback window of any auction before this time has closed. */
const matureBefore = ({ settings }: Context): number =>
  Date.now() - Math.round(60_000 * settings.feedbackWindowMinutes);

/** Reads the newest mature logs. `transfer` lists the memory that can move to a worker without a copy. */
async function readBuffer(context: Context) {
  const { store, settings } = context;
  const cutoff = matureBefore(context);
  // Feedback that Kafka still holds would otherwise count as no click.
  await context.caughtUp();
  const span = await findMatureSpan(store, cutoff, MAX_LOGS);
  const heldOut = await findMatureSpan(store, cutoff, countHeldOut(span.logs));
  const logs = await readLogs(store, cutoff, span, MAX_ADS, heldOut);
  const intents = await readIntents(store, span, MAX_INTENTS);
  // A short Buffer shares Node's pool with other Buffers, so it must be copied.
  const transfer = logs.length > Buffer.poolSize ? [logs.buffer as ArrayBuffer] : [];
  return { span, serialized: { logs, intents, timeZone: settings.timeZone }, transfer };
}

export type AuctionTraining = MechanismCard & { state: 'champion' | 'waiting' | 'refused' };
type TrainingOptions = Partial<AuctionSettings> & { progress?: Progress };

/** Trains a challenger. Nothing is written until `submit` is called. */
async function prepareChallenger(context: Context, settings: AuctionSettings, progress?: Progress) {
  const { store } = context;
  const incumbent = await loadIncumbent<MechanismModel>(store, AUCTION);
  progress?.('Reading the logs', 0);
  const { span, serialized, transfer } = await readBuffer(context);
  const input = { serialized, settings, champion: incumbent.champion?.model };
  const { model, verdict } = await inWorker('trainAuction', input, { progress, transfer });

  const lastDay = span.last.slice(0, 10);
  const card: MechanismCard = {
    id: `auction-${lastDay}-${hashModel(model)}`,
    ...AUCTION,
    trained_at: new Date().toISOString(),
    first_day: span.first.slice(0, 10),
    last_day: lastDay,
    logs: span.logs,
    settings,
    gate: { ...verdict, against: incumbent.champion?.id },
  };

  /** The champion changes last, in one write, so a training that is killed leaves nothing half done. */
  async function submit(): Promise<AuctionTraining> {
    await lastTrainingInput.put(store, [span, settings]);
    const { state } = await submitChallenger(store, incumbent, card, model);
    if (state === 'champion') return { ...card, state };
    return { ...card, state: verdict.passed ? 'waiting' : 'refused' };
  }
  return { submit };
}

/** Trains on an operator's request. Only this saves settings, which scheduled training then follows. */
export async function trainAuction(context: Context, options: TrainingOptions = {}): Promise<AuctionTraining> {
  const { progress, ...given } = options;
  const settings = mergeSettings(await loadSettings(context), given);
  const challenger = await prepareChallenger(context, settings, progress);
  await savedSettings.put(context.store, settings);
  return challenger.submit();
}

/** Audits a mechanism on the newest logs. The champion's audit is saved for the console. */
export async function auditAuction(
  context: Context,
  options: MechanismOptions & { tolerance?: number } = {},
): Promise<SavedAudit> {
  const spec = await chooseMechanism(async () => context, options);
  const { tolerance } = { ...(await loadSettings(context)), ...options };
  const { span, serialized, transfer } = await readBuffer(context);
  if (span.logs < MIN_AUDITED_LOGS) {
    throw new UserError('too-little-data', `An audit needs ${MIN_AUDITED_LOGS} auction logs, not ${span.logs}.`);
  }
  const figures = await inWorker('auditAuction', { serialized, spec, tolerance }, { transfer });
  const mechanism = ('model' in spec && spec.id) || ('lambdas' in spec ? 'ugsp' : 'gsp');
  const audit = { mechanism, time: new Date().toISOString(), ...figures };
  if ('model' in spec) await latestAudit.put(context.store, audit);
  return audit;
}

/** GSP and uGSP have no tolerance, so by default the learned mechanism is compared without one. */
export async function traceFrontier(
  context: Context,
  { progress, ...overrides }: TrainingOptions = {},
): Promise<SavedFrontier> {
  const settings = { ...DEFAULT_AUCTION_SETTINGS, tolerance: 1, steps: FRONTIER_STEPS, ...overrides };
  progress?.('Reading the logs', 0);
  const { serialized, transfer } = await readBuffer(context);
  const curves = await inWorker('traceFrontier', { serialized, settings }, { progress, transfer });
  const frontier = { time: new Date().toISOString(), curves };
  await latestFrontier.put(context.store, frontier);
  return frontier;
}

/** The scheduled job. It trains with the last settings, if those or the mature logs have changed since the last training. */
export async function retrainAuction(context: Context): Promise<AuctionTraining | undefined> {
  const { store } = context;
  await pruneMechanisms(store);
  const span = await findMatureSpan(store, matureBefore(context), MAX_LOGS);
  const trainingSettings = await loadSettings(context);
  if (span.logs === 0 || isEqual([span, trainingSettings], await lastTrainingInput.read(store))) return undefined;
  try {
    const challenger = await prepareChallenger(context, trainingSettings);
    // An operator may have trained for another objective in the meantime, and this mechanism is then not wanted.
    if (!isEqual(trainingSettings, await loadSettings(context))) return undefined;
    const training = await challenger.submit();
    if (await loadChampionMechanism(store)) await auditAuction(context);
    return training;
  } catch (error) {
    if (error instanceof UserError && error.code === 'too-little-data') return undefined;
    throw error;
  }
}
