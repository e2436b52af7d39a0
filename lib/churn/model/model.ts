/** The format of a saved churn model. Its field names are stored, so they cannot change. */
import type { Day } from '../../base/day.ts';
import type { SavedWeights } from '../../nn/weights.ts';
import type { Indicator } from '../features/indicators.ts';
import type { Scaling } from '../features/scaling.ts';
import type { SavedVocabulary } from '../features/vocabulary.ts';
import type { Calibration } from './calibration.ts';
import type { WeightName } from './dspn.ts';
import type { ChurnSettings } from './settings.ts';

/** Everything that scoring needs, as plain JSON. */
export interface ChurnModel {
  format: number;
  settings: ChurnSettings;
  /** The first day that its windows read, and the last day that its labels read. */
  trainedFrom: Day;
  trainedThrough: Day;
  /** How many windows it was trained on. */
  windows: number;
  /** How many different units had the outcome. */
  positives: number;
  /** Metrics on windows that the validation networks never saw. An AUC is null if they all had the same outcome. */
  validation: {
    /** The split is by time, with a gap of one horizon. Where the history is too short for that, it is by unit. */
    split: 'time' | 'unit';
    windows: number;
    auc: number | null;
    stillSpendingAuc: number | null;
  };
  /** True if it had little data to learn from, or did little better than chance. */
  weak: boolean;
  /** The probability from which a unit is at risk. */
  threshold: number;
  /** The lowest risk that a paused unit is given. It shrinks as the networks see enough pauses to judge them. */
  pauseFloor: number;
  intent: IntentEvidence;
  /** The market's mean weight for each of the 15 indicators. */
  meanIntent: number[];
  /** The indicators that the training data had. */
  indicators: Indicator[];
  calibration: Calibration;
  /** The weight of the recent pace in predicted lost spend. Networks that had little data underrate that pace. */
  persistence: number;
  vocabulary: SavedVocabulary;
  scaling: Scaling;
  members: SavedWeights<WeightName>[];
}

export interface IntentEvidence {
  /** If this is false, every weight in a score's intent is 0. */
  found: boolean;
  /** The correlation between the intents that two seeds give. */
  agreement: number;
  /** The z-score of how well advertisers' own intents explain the errors of a model that lacks them. */
  gain: number;
}
