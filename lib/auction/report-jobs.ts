/** Gathers what is known about the mechanism in use. */
import { pick } from 'es-toolkit';
import type { Context } from '../platform/process/context.ts';
import { findModel } from '../registry/jobs.ts';
import { reportRollout } from './rollout/jobs.ts';
import { latestAudit, latestFrontier, loadSettings } from './training/jobs.ts';
import type { MechanismCard } from './training/store.ts';

/** The mechanisms of release 0.1.0 have no forecast. */
async function loadForecast(context: Context, id: string) {
  const { gate, trained_at } = await findModel<MechanismCard>(context, id);
  return gate.challenger?.intervals ? { trained_at, held_out: gate.held_out, ratios: gate.challenger.intervals } : null;
}

export async function reportAuction(context: Context) {
  const { store, settings } = context;
  const rollout = await reportRollout(context);
  const audit = await latestAudit.read(store);
  return {
    ...rollout,
    exploration: settings.auctionExploration,
    objective: pick(await loadSettings(context), ['weights', 'protect', 'tolerance']),
    forecast: rollout.champion ? await loadForecast(context, rollout.champion) : null,
    // An audit says nothing about any mechanism but its own.
    audit: audit?.mechanism === rollout.champion ? audit : null,
    frontier: (await latestFrontier.read(store)) ?? null,
  };
}

export type AuctionReport = Awaited<ReturnType<typeof reportAuction>>;
