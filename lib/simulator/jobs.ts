/** Writes a simulated marketplace as the files that `import` reads, with the truth behind it. */
import { existsSync } from 'node:fs';
import { appendFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Action, Report } from '../../schemas/generated.ts';
import { DAY_MS, formatDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { noProgress, type Progress } from '../base/progress.ts';
import { SIGNALS } from './advertisers/account.ts';
import { DEFAULT_START, Marketplace, type MarketplaceOptions } from './advertisers/marketplace.ts';
import { createBiasedMarket } from './auctions/biased-market.ts';
import { createBidderMarket } from './auctions/bidder-market.ts';
import { simulateAuctionLogs } from './auctions/market.ts';

/** How many advertisers, or auctions, are in memory at a time. */
const SHARD_SIZE = 1000;

export interface SimulateOptions extends MarketplaceOptions {
  days: number;
  /** How many logs of plain GSP auctions to write too. Their ads are a market of their own. */
  auctions?: number;
  /** Whether those auctions' bidders are all manual, or a third each manual, budget and target. */
  bidders?: 'manual' | 'mixed';
  progress?: Progress;
}

interface SimulatedFile {
  path: string;
  rows: number;
}

export interface Simulation {
  simulated: true;
  first_day: string;
  last_day: string;
  /** The columns of the reports that `--signals` can name. */
  signals: readonly string[];
  files: Record<'reports' | 'actions' | 'truth', SimulatedFile> & { auctions?: SimulatedFile };
}

/** A user's own reports.csv may lie in the folder, so nothing is overwritten. */
function reserveFile(folder: string, name: string): SimulatedFile {
  const path = join(folder, name);
  if (existsSync(path)) throw new UserError('conflict', `${path} exists already. Remove it, or give another folder.`);
  return { path, rows: 0 };
}

async function append(file: SimulatedFile, lines: string[], header?: string): Promise<void> {
  const all = header && file.rows === 0 && lines.length > 0 ? [header, ...lines] : lines;
  await appendFile(file.path, all.length > 0 ? `${all.join('\n')}\n` : '');
  file.rows += lines.length;
}

function appendJson(file: SimulatedFile, records: object[]): Promise<void> {
  const lines = records.map((record) => JSON.stringify(record));
  return append(file, lines);
}

/**
 * Simulated records all list their fields in one order, and hold no text that needs quotes. A report's signals come last.
 * Each is a column, which is empty where the signal is missing.
 */
function appendCsv(file: SimulatedFile, records: Array<Report | Action>): Promise<void> {
  const header = Object.keys(records[0] ?? {}).flatMap((name) => (name === 'signals' ? SIGNALS : name));
  const lines = records.map((record) => {
    const cells: unknown[] = Object.values(record);
    if ('signals' in record) cells.splice(-1, 1, ...SIGNALS.map((name) => record.signals?.[name]));
    return cells.join();
  });
  return append(file, lines, header.join());
}

export async function simulate(folder: string, options: SimulateOptions): Promise<Simulation> {
  // `import` takes no day from the future, so a long run starts earlier.
  const latestStart = Math.floor(Date.now() / DAY_MS) - 1 - options.days;
  const { days, auctions = 0, seed = 1, start = Math.min(DEFAULT_START, latestStart), progress = noProgress } = options;
  const files = {
    reports: reserveFile(folder, 'reports.csv'),
    actions: reserveFile(folder, 'actions.csv'),
    truth: reserveFile(folder, 'truth.jsonl'),
    ...(auctions > 0 && { auctions: reserveFile(folder, 'auctions.jsonl') }),
  };
  await mkdir(folder, { recursive: true });
  const count = Math.ceil(options.advertisers / SHARD_SIZE);
  for (let index = 0; index < count; index++) {
    const market = new Marketplace({ ...options, start, shard: { index, count } });
    for (let day = 0; day < days; day++) {
      const { reports, actions } = market.step();
      await Promise.all([appendCsv(files.reports, reports), appendCsv(files.actions, actions)]);
      progress('Simulating', (index + (day + 1) / days) / count);
    }
    await appendJson(files.truth, market.truth());
  }
  if (files.auctions) {
    const logs: object[] = [];
    const logOptions = { seed, start: start * DAY_MS, end: (start + days) * DAY_MS };
    const market = options.bidders === 'manual' ? createBiasedMarket(seed) : createBidderMarket(seed);
    for (const log of simulateAuctionLogs(market, auctions, logOptions)) {
      logs.push(log);
      if (logs.length < SHARD_SIZE) continue;
      await appendJson(files.auctions, logs.splice(0));
      progress('Simulating auctions', files.auctions.rows / auctions);
    }
    await appendJson(files.auctions, logs);
  }
  return {
    simulated: true,
    first_day: formatDay(start),
    last_day: formatDay(start + days - 1),
    signals: SIGNALS,
    files,
  };
}
