import type { Day } from '../../base/day.ts';
import type { SavedWeights } from '../../nn/weights.ts';
import type { Indicator } from '../features/indicators.ts';
import type { Scaling } from '../features/scaling.ts';
import type { SavedVocabulary } from '../features/vocabulary.ts';
import type { Calibration } from './calibration.ts';
import type { WeightName } from './dspn.ts';
import type { ChurnSettings } from './settings.ts';

/** All that scoring needs, as plain JSON. */
export interface ChurnModel {
  format: number;
  settings: ChurnSettings;
  /** The first day that its windows read, and the last day that its labels did. */
  trainedFrom: Day;
  trainedThrough: Day;
  windows: number;
  /** How many different units had the outcome. */
  positives: number;
  /** On windows that the trial networks were not fitted to. An AUC is null where it had only one outcome to go by. */
  validation: {
    /** By time, with a gap of one horizon; or, where the history is too short for that, by unit. */
    split: 'time' | 'unit';
    windows: number;
    auc: number | null;
    stillSpendingAuc: number | null;
  };
  /** It learned from little, or did little better than chance. */
  weak: boolean;
  /** The probability from which a unit is at risk. */
  threshold: number;
  /** The least risk of a unit that has just been paused. It fades as the network sees enough pauses to judge them. */
  pauseFloor: number;
  intent: IntentEvidence;
  /** The market's mean weight for each of the 15 indicators. */
  meanIntent: number[];
  /** Those that the data has. */
  indicators: Indicator[];
  calibration: Calibration;
  /** How much of the lost spend is taken from the last days' pace, which a network that learned from little plays down. */
  persistence: number;
  vocabulary: SavedVocabulary;
  scaling: Scaling;
  members: SavedWeights<WeightName>[];
}

export interface IntentEvidence {
  /** If not, every weight in a score's intent is 0. */
  found: boolean;
  /** The correlation between the intents that two seeds give. */
  agreement: number;
  /** By how many standard errors advertisers' own weights explain what a model without them gets wrong. */
  gain: number;
}
