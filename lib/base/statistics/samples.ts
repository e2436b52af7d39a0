/** The inputs that the evaluation metrics share. A metric is NaN where it is undefined, as the AUC of one class is. */
import type { Numbers } from '../numbers.ts';

/** Each row's label, which is true or 1 if the event, such as churn, happened. */
export type Labels = ArrayLike<number | boolean>;

/** How many times each row counts. Without weights, every row counts once. */
export type SampleWeights = Numbers | undefined;
