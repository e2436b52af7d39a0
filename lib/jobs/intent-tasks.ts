/** The heavy half of the `intents` job, for tasks.worker.ts. */
import type { Segmentation } from '../churn/intents.ts';
import type { ChurnModel } from '../churn/model.ts';
import { labelledWindows, windowsOn } from '../churn/windows.ts';
import { UserError } from '../errors.ts';
import { type PackedMarket, unpackMarket } from '../store/unpack.ts';

interface Asked {
  markets: PackedMarket[];
  model: ChurnModel;
  segments?: number;
  testDays: number;
}

const FEWEST_UNITS = 20;

export const intentTasks = {
  async intents({ markets, model, segments, testDays }: Asked): Promise<Segmentation> {
    const { settings } = model;
    const sample = markets
      .map(unpackMarket)
      .map((market) => ({ market, last: market.calendar.first + market.calendar.closed.length - 1 }));
    const windows = sample.flatMap(({ market, last }) =>
      windowsOn(market, last, settings).filter((window) => window.stillSpending),
    );
    if (windows.length < FEWEST_UNITS) {
      throw new UserError(
        'too-little-data',
        `Segments need ${FEWEST_UNITS} ${settings.level}s that are still spending, and there are ${windows.length}.`,
      );
    }
    const past = sample.flatMap(({ market, last }) =>
      labelledWindows([market], settings, last - settings.horizon - testDays + 1, last),
    );
    // Every worker loads this file, and few need the clustering libraries.
    return (await import('../churn/intents.ts')).segmentIntents(model, windows, past, segments);
  },
};
