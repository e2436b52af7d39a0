/** Whether a model's intents say anything about advertisers, or are noise. */

import { fused } from '../nn/fused.ts';
import { download, scratch } from '../nn/memory.ts';
import type { Batch } from './batch.ts';
import { sigmoid } from './calibration.ts';
import type { Outputs } from './dspn.ts';
import { DAY_WIDTH } from './features.ts';
import { INDICATORS, INTENT_WIDTH } from './indicators.ts';
import type { IntentEvidence } from './model.ts';

const LEAST_AGREEMENT = 0.5;
const LEAST_GAIN = 2.5;

/** How alike two sets of intents are in the ways in which their windows differ from one another. */
function agreementOf(first: Float32Array, second: Float32Array): number {
  const windows = first.length / INTENT_WIDTH;
  let [shared, firstSpread, secondSpread] = [0, 0, 0];
  for (let column = 0; column < INDICATORS.length; column++) {
    const [a, b] = [first, second].map((intents) => {
      const weights = Array.from({ length: windows }, (_, row) => intents[row * INTENT_WIDTH + column]);
      const mean = weights.reduce((sum, weight) => sum + weight) / windows;
      return weights.map((weight) => weight - mean);
    });
    for (let row = 0; row < windows; row++) {
      shared += a[row] * b[row];
      firstSpread += a[row] ** 2;
      secondSpread += b[row] ** 2;
    }
  }
  return shared / Math.sqrt(firstSpread * secondSpread) || 0;
}

/** The loss that is saved by an advertiser's own weights in place of everybody's mean, over its standard error. */
function gainOf(outputs: Outputs<Float32Array>, batch: Batch, targets: Float32Array, advertisers: string[]): number {
  const common = outputs.intent.slice();
  for (let column = 0; column < INDICATORS.length; column++) {
    let mean = 0;
    for (let at = column; at < common.length; at += INTENT_WIDTH) mean += common[at] / batch.size;
    for (let at = column; at < common.length; at += INTENT_WIDTH) common[at] = mean;
  }
  const satisfaction = scratch(() => {
    const indicators = fused.slice(fused.input(batch.days, DAY_WIDTH), 0, INTENT_WIDTH);
    return download(
      fused.satisfaction(fused.input(common, INTENT_WIDTH), indicators, fused.input(batch.dayWeights, 1)),
    );
  });
  const loss = (logit: number, target: number): number =>
    -target * Math.log(sigmoid(logit)) - (1 - target) * Math.log(sigmoid(-logit));
  // An advertiser's windows are not independent, so each advertiser is one observation.
  const saved = new Map<string, number>();
  outputs.risks.forEach((logit, index) => {
    const row = index >> 1;
    const swapped = logit + outputs.satisfaction[row] - satisfaction[row];
    saved.set(
      advertisers[row],
      (saved.get(advertisers[row]) ?? 0) + loss(swapped, targets[index]) - loss(logit, targets[index]),
    );
  });
  const gains = [...saved.values()];
  return gains.reduce((sum, gain) => sum + gain) / Math.sqrt(gains.reduce((sum, gain) => sum + gain ** 2, 0)) || 0;
}

/** From the outputs, on held-out windows, of two networks that differ only in their seed, and of their mean. */
export function weighEvidence(
  seeds: Outputs<Float32Array>[],
  mean: Outputs<Float32Array>,
  batch: Batch,
  targets: Float32Array,
  advertisers: string[],
): IntentEvidence {
  const agreement = agreementOf(seeds[0].intent, seeds[1].intent);
  const gain = gainOf(mean, batch, targets, advertisers);
  return { found: agreement >= LEAST_AGREEMENT && gain >= LEAST_GAIN, agreement, gain };
}
