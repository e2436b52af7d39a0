/** The DSPN's hyperparameters. What users may set is in settings.ts. */
import { INTENT_WIDTH } from '../features/indicators.ts';

export const HYPERPARAMETERS = {
  /** The widths of the layers. Saved models depend on them, so a change needs a new model format. */
  widths: {
    /** The embedding of a unit, an advertiser or a category. */
    id: 4,
    /** The embedding of a day's standing bids. */
    bid: 4,
    /** The advertiser's embedding, which is made from its ids and its habits. */
    advertiser: 16,
    /** The projection of that embedding which each day is given. */
    profile: 4,
    /** The states of the two Bi-GRU layers, in each form. The paper's 18 is rounded up to whole SIMD vectors. */
    gru: { paper: [20, INTENT_WIDTH], wide: [4, 4] },
    /** The hidden layer of the head. */
    hidden: 32,
  },

  /** The scale of the random initial weights, where it is not the layer's default. */
  initialScale: { embedding: 0.1, secondGruInputs: 0.5, intent: 0.1, head: 0.02 },

  /** In the wide form, no weight of an intent is larger than this. */
  maxIntentWeight: 3,
  /** It is added before the sigmoid of a weight that has a fixed sign, so that the weight starts near 0. */
  intentShift: -3,

  /** These are measured before they see the validation windows. Their agreement is the evidence for intent. */
  networks: 2,
  /**
   * Each then trains on all windows, in warm restarts that peak at this share of the learning rate. The model is the
   * mean of the networks as they were after each restart, which is a snapshot ensemble (Huang et al., 2017).
   */
  restarts: { count: 2, learningRateShare: 0.7 },

  batchSize: 64,
  /** A schedule is one epoch, or this many steps if that is more. */
  minSteps: 200,
  /** Windows that were thinned are passed over up to this many times. */
  maxEpochs: 1.5,
  /** The peak learning rate is this over the cube root of the steps: 0.04 at 200 steps, and 0.016 at 3,000. */
  learningRateScale: 0.23,
  /** The learning rate rises over this many steps, and decays linearly to 0 by the last. */
  warmupSteps: 20,
  /** Id embeddings invite memorising, so they decay quickly. */
  weightDecay: { ids: 3, others: 0.1 },
  /** The chance that an id is hidden in a step. It also teaches the network to score ids that it has never seen. */
  idDropout: 0.8,

  /** Noise on the inputs is the main regulariser. Its standard deviation is `scale` / √(independent outcomes). */
  inputNoise: {
    scale: 25,
    max: 1.5,
    /** The summary gets that noise as it is, and the habits get this share of it. */
    habits: 0.5,
    /** The days are easy to memorise, so they get this share of its cube, which all but hides them on little data. */
    days: 0.75,
  },

  /** Markets change, so a window weighs half as much as one that is this many days newer. */
  recencyHalfLife: 60,
  minRecencyWeight: 0.05,
  /** In the loss on lost spend, a window weighs as the square root of its spend, up to this many times the mean. */
  maxSpendWeight: 5,
} as const;
