/** Loads the data on which churn models are compared: a simulated market, and five real panels if they are at hand. */

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Papa from 'papaparse';
import { type Day, parseDay } from '../lib/base/day.ts';
import { packageFile } from '../lib/base/package.ts';
import { MEASURES } from '../lib/churn/features/indicators.ts';
import { type ChurnSettings, defaultSettings } from '../lib/churn/model/settings.ts';
import type { MarketHistory } from '../lib/churn/windows/history.ts';
import { buildLabelledWindows, type LabelledWindow } from '../lib/churn/windows/windows.ts';
import { lastClosedDay } from '../lib/ingest/days/calendar.ts';
import { SIGNALS } from '../lib/simulator/advertisers/account.ts';
import { DEFAULT_START, Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import { simulate } from '../lib/simulator/jobs.ts';
import type { Report } from '../schemas/generated.ts';
import { toMarket } from '../test/support/market.ts';

export interface Panel {
  name: string;
  files: { reports: string; actions: string | null };
  market: MarketHistory;
  settings: ChurnSettings;
  /** Training labels end by this day, and the test windows start on it. */
  cutoff: Day;
  /** The last day that a test label may read, if that is not the panel's last. */
  through?: Day;
  /** The columns of the reports that both sides read as signals. */
  signals: readonly string[];
}

export const REAL_PANELS_FOLDER = process.env.ADKEEP_BENCH_PANELS ?? packageFile('../shared/data/panels');
const REAL_PANELS: Array<{ name: string; epsilon: number; cutoff: string; through?: string }> = [
  { name: 'display-ads', epsilon: 1, cutoff: '2020-05-31' },
  { name: 'search-keywords', epsilon: 1, cutoff: '2025-08-01' },
  { name: 'retail-customers', epsilon: 1, cutoff: '2011-08-15' },
  { name: 'meta-political-nl', epsilon: 10, cutoff: '2023-07-18' },
  // On the next day, just before an election, four advertisers in five stop at once.
  { name: 'meta-political-sk', epsilon: 10, cutoff: '2023-09-10', through: '2023-09-27' },
];

export function readPanel(path: string): MarketHistory {
  const { data: reports } = Papa.parse<Report>(readFileSync(path, 'utf8'), {
    header: true,
    skipEmptyLines: true,
    dynamicTyping: (column) => MEASURES.some((measure) => measure === column),
  });
  return toMarket({ reports });
}

export function realPanels(): Panel[] {
  if (!existsSync(REAL_PANELS_FOLDER)) {
    console.error('The real panels are left out. Set ADKEEP_BENCH_PANELS to their folder.');
    return [];
  }
  return REAL_PANELS.map(({ name, epsilon, cutoff, through }) => {
    const path = join(REAL_PANELS_FOLDER, `${name}.csv`);
    const settings = { ...defaultSettings(), epsilon };
    return {
      name,
      files: { reports: path, actions: null },
      market: readPanel(path),
      settings,
      cutoff: parseDay(cutoff),
      through: through ? parseDay(through) : undefined,
      signals: [],
    };
  });
}

/** The model was designed on the simulator's default seed, so this panel uses another. */
export async function simulatedPanel(folder: string, withSignals = false): Promise<Panel> {
  const options = { advertisers: 600, days: 150, seed: 2, start: DEFAULT_START };
  const { files } = await simulate(join(folder, withSignals ? 'signals' : 'plain'), options);
  const { reports, actions } = new Marketplace(options).run(options.days);
  return {
    name: withSignals ? 'simulated, with signals' : 'simulated',
    files: { reports: files.reports.path, actions: files.actions.path },
    market: toMarket({
      reports: withSignals ? reports : reports.map((report) => ({ ...report, signals: null })),
      actions,
    }),
    settings: defaultSettings(),
    cutoff: DEFAULT_START + 99,
    signals: withSignals ? SIGNALS : [],
  };
}

export function testWindows({ market, settings, cutoff, through }: Panel): LabelledWindow[] {
  return buildLabelledWindows([market], settings, cutoff, through ?? lastClosedDay(market.calendar));
}
