/** The settings of a churn model that users may choose. */
import type { Level } from '../../../schemas/generated.ts';

export const TASKS = ['churn', 'spend-up', 'take-rate-up'] as const;
export type Task = (typeof TASKS)[number];

export const FORMS = ['wide', 'paper'] as const;
export type Form = (typeof FORMS)[number];

export interface ChurnSettings {
  level: Level;
  task: Task;
  /** Spend of at most this, over a window or a horizon, counts as none. */
  epsilon: number;
  /** How many days the network reads. */
  window: number;
  /** How many days ahead it predicts. */
  horizon: number;
  seed: number;
  form: Form;
}

/** The paper's settings: section 5.1 for churn, and "the following week" of section 5.5 for the other tasks. */
export function defaultSettings(level: Level = 'unit', task: Task = 'churn'): ChurnSettings {
  return { level, task, epsilon: 10, window: 10, horizon: task === 'churn' ? 10 : 7, seed: 1, form: 'wide' };
}
