/** The hyperparameters of DDPG. The number of steps and the seed are the user's to choose, in settings.ts. */
export const DDPG = {
  /** The width of both hidden layers, in the actor and in the critic. */
  hiddenUnits: 32,
  /** The scale of each layer's initial weights. A small output layer makes the actor start at the base score. */
  initScale: { state: 0.1, action: 2, out: 0.01 },
  /** Weight decay applies only to the state embeddings, where rare feature values would otherwise overfit. */
  weightDecay: { state: 0.5 },
  batchSize: 512,

  /** The critic's learning rate falls linearly to `criticFinalRateShare` of this, and the actor's falls to zero. */
  criticLearningRate: 3e-3,
  criticFinalRateShare: 0.1,
  actorLearningRate: 1e-3,
  /** For this share of the steps only the critic learns, so that the actor does not follow an untrained critic. */
  criticWarmupShare: 0.05,
  /** The actor is updated once in this many steps, as in TD3. */
  policyDelay: 2,

  /** The standard deviation of the Gaussian noise on actions, which falls linearly over the training. */
  explorationNoise: { initial: 0.4, final: 0.2 },
  /** The number of experiences that the replay buffer holds, and the number that each step adds. */
  bufferSize: 32_768,
  experiencesPerStep: 256,

  /** An L2 penalty on actions. It fixes the scale of the slopes, which no reward does, and regularizes rare states. */
  actionPenalty: 0.001,
  /** For the paper's form: the weight of the monotonicity penalty, and the step in log bid at which it is tested. */
  monotonicityPenalty: 20,
  logBidStep: 0.1,
} as const;
