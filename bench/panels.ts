/** Loads the data on which churn models are compared: a simulated market, and three real panels if they are at hand. */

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
import { DEFAULT_START } from '../lib/simulator/advertisers/marketplace.ts';
import { simulate } from '../lib/simulator/jobs.ts';
import type { Report } from '../schemas/generated.ts';
import { simulatedMarket, toMarket } from '../test/support/market.ts';

export interface Panel {
  name: string;
  files: { reports: string; actions: string | null };
  market: MarketHistory;
  settings: ChurnSettings;
  /** Training labels end by this day, and the test windows start on it. */
  cutoff: Day;
}

const REAL_PANELS_FOLDER = process.env.ADKEEP_BENCH_PANELS ?? packageFile('../shared/data/panels');
const CUTOFFS = { 'display-ads': '2020-05-31', 'search-keywords': '2025-08-01', 'retail-customers': '2011-08-15' };

export function realPanels(): Panel[] {
  if (!existsSync(REAL_PANELS_FOLDER)) {
    console.error('The real panels are left out. Set ADKEEP_BENCH_PANELS to their folder.');
    return [];
  }
  return Object.entries(CUTOFFS).map(([name, cutoff]) => {
    const path = join(REAL_PANELS_FOLDER, `${name}.csv`);
    const { data: reports } = Papa.parse<Report>(readFileSync(path, 'utf8'), {
      header: true,
      skipEmptyLines: true,
      dynamicTyping: (column) => MEASURES.some((measure) => measure === column),
    });
    const settings = { ...defaultSettings(), epsilon: 1 };
    return {
      name,
      files: { reports: path, actions: null },
      market: toMarket({ reports }),
      settings,
      cutoff: parseDay(cutoff),
    };
  });
}

/** The model was designed on the simulator's default seed, so this panel uses another. */
export async function simulatedPanel(folder: string): Promise<Panel> {
  const options = { advertisers: 600, days: 150, seed: 2, start: DEFAULT_START };
  const { files } = await simulate(folder, options);
  return {
    name: 'simulated',
    files: { reports: files.reports.path, actions: files.actions.path },
    market: simulatedMarket(options, options.days),
    settings: defaultSettings(),
    cutoff: DEFAULT_START + 99,
  };
}

export function testWindows({ market, settings, cutoff }: Panel): LabelledWindow[] {
  return buildLabelledWindows([market], settings, cutoff, lastClosedDay(market.calendar));
}
